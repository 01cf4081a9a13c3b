"""No scheduler: a script for this machine."""

from __future__ import annotations

from ngcflow.render import ports, shell, site_setup, stalls, steps
from ngcflow.render.artifact import ScriptArtifact
from ngcflow.render.container import define_supervisor, start_container
from ngcflow.render.context import JobContext, SchedulerTraits, runtime_of, runtime_options
from ngcflow.render.environment import TORCH_PORT, Rendezvous
from ngcflow.render.script import paragraphs
from ngcflow.render.shell import Expr, var
from ngcflow.render.templates import Templates
from ngcflow.schedulers.common.render import Renderer
from ngcflow.workload import paths
from ngcflow.workload.arrays import Array
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

_TEMPLATES = Templates.beside(__file__)


class LocalRenderer(Renderer):
    def render(self, plan: Plan, findings: Findings) -> ScriptArtifact:
        rendezvous = Rendezvous[Expr](var(paths.JOB_ID), var(paths.INDEX), port=_master_port(plan))
        traits = SchedulerTraits(script_chooses_gpus=True, time_limit=plan.time)
        context = JobContext(plan, findings, rendezvous, traits)
        steps.note_gpu_model(context)
        has_setup = site_setup.define(context)
        take_port = ports.choose(context)
        container = context.runtime.renderer.container(context)

        preamble = [
            *steps.set_ids(context, "$(date +%Y%m%d-%H%M%S)-$$"),
            *steps.require_variables(context),
            *_find_slices(context),
        ]
        prepare_output = [*_copy_to_record(context), *steps.make_folders(context), *_copy_to_log(context)]
        start = stalls.restarted_in_place(
            plan,
            context.script,
            start_container(context, container),
            _note_restart(plan),
            context.before_exit,
        )
        task = paragraphs(prepare_output, start)
        if plan.workload.array:
            task = _for_each_index(context, task)
        body = paragraphs(preamble, container.once, take_port, task)
        if has_setup:
            body = _in_login_shell(context, body)

        filename = f"{plan.name}.sh"
        text = context.script.finish(plan, f"Run it with: bash {filename}", body)
        context.script.check_size(plan, text, findings)
        return ScriptArtifact(text, plan.target.name, filename, notes_its_gpus=context.notes_its_gpus)


RENDERER = LocalRenderer()


def _master_port(plan: Plan) -> str | Expr:
    """A fixed port is safe from other jobs on this machine only in a network of the container's own."""
    chooses_network = any(word.startswith("--net") for word in runtime_options(plan))
    if runtime_of(plan).has_own_network and not chooses_network:
        return TORCH_PORT
    return Expr("$((20000 + $$ % 10000))")


def _note_restart(plan: Plan) -> str:
    if not plan.job_id:
        return ""
    suffix = ""
    if plan.workload.array:
        suffix = f".${paths.INDEX}"
    return _TEMPLATES.text("note_restart", id=plan.job_id, index=suffix)


def _find_slices(context: JobContext) -> list[str]:
    gpus = context.plan.gpus
    if not gpus.slice:
        return []
    context.script.helper("claim")
    find_slices = context.script.define("find_slices", _TEMPLATES.lines("find_slices"))
    return [shell.join([find_slices, gpus.slice, str(gpus.number)])]


def _copy_to_record(context: JobContext) -> list[str]:
    """The job's log has every copy of an array, so each also gets one of its own."""
    plan = context.plan
    if not plan.workload.array or not plan.job_id or plan.interactive:
        return []
    copy = f'{context.script.helper("copy_log")} "$record/log.${paths.INDEX}"'
    return [
        """note() { printf '%s %(%s)T \\n' "$1" -1 >>"$record/events" || true; note_copy "$1"; }""",
        f"[[ ! -d $record ]] || exec > >({copy}) 2> >({copy} >&2)",
    ]


def _copy_to_log(context: JobContext) -> list[str]:
    log = steps.log_file(context)
    if not log:
        return []
    return [
        "# It outlasts the terminal and a full disk, as its end would end the program.",
        f"copy_to_log() {{ trap '' INT TERM HUP USR1 PIPE XFSZ; exec tee -a {log} /dev/null; }}",
        "exec > >(copy_to_log) 2> >(copy_to_log >&2)",
    ]


def _for_each_index(context: JobContext, task: list[str]) -> list[str]:
    array = context.workload.array
    assert array
    if array.size > 1 and array.limit != 1:
        message = "on one machine the copies run one at a time, as they share its GPUs."
        context.findings.note("array", message)
    define_supervisor(context)
    slots = {"indices": _indices_text(array), "before_exit": context.before_exit}
    if context.plan.job_id and not context.plan.interactive:
        loop = _TEMPLATES.lines("noted_array", id=context.plan.job_id, **slots)
    else:
        loop = _TEMPLATES.lines("array", **slots)
    return paragraphs(context.script.function("task", task), loop)


def _indices_text(array: Array) -> str:
    if array.listed:
        return " ".join(map(str, array.listed))
    if array.step > 1:
        return f"{{{array.first}..{array.last}..{array.step}}}"
    return f"{{{array.first}..{array.last}}}"


def _in_login_shell(context: JobContext, body: list[str]) -> list[str]:
    script = context.script
    log_in = [
        "# A login shell, where `module` exists.",
        script.handover(site_setup.PRINT, function="job", variables=script.texts),
        'exec bash -lc "$shared; job"',
    ]
    return paragraphs(script.function("job", body), log_in)
