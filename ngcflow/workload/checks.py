"""What must hold for a Plan on any target: the site's limits, and fields that agree with each other."""

from __future__ import annotations

import re

from ngcflow.errors import closest
from ngcflow.redaction import is_secret, without_secrets
from ngcflow.workload import after, paths
from ngcflow.workload.findings import Findings
from ngcflow.workload.image_field import READERS_OF_FILE
from ngcflow.workload.plan import Plan
from ngcflow.workload.service_checks import check_service
from ngcflow.workload.sharing import check_sharing
from ngcflow.workload.stalls import check_stall
from ngcflow.workload.targets import partition_of
from ngcflow.workload.units import format_duration

LONGEST_ARGUMENT = 128 << 10

# $NAME or ${NAME}, alone or as an item of a search path.
_SHELL_VARIABLE = r"(?:^|:)\$\{?([A-Z_][A-Z0-9_]*)\}?(?:$|[/:])"
_TORCHRUN = r"(?s)\b(?:torchrun|torch\.distributed\.(?:run|launch))\b(?P<arguments>.*)"
_TORCHRUN_FLAG = r"--standalone|--(?P<name>nnodes|nproc[-_]per[-_]node)[= ](?P<count>\d{1,9})(?!\S)"


def check_plan(plan: Plan, findings: Findings) -> None:
    _check_limits(plan, findings)
    _check_gpus(plan, findings)
    _check_env_values(plan, findings)
    _check_partition(plan, findings)
    _check_retries(plan, findings)
    _note_missing_output(plan, findings)
    check_stall(plan, findings)
    check_sharing(plan, findings)
    if plan.service and not plan.interactive:
        check_service(plan, plan.service, findings)
    _check_image_file(plan, findings)
    _check_nodes_and_tasks(plan, findings)
    _check_processes(plan, findings)
    _check_packages(plan, findings)


def check_after_is_bound(plan: Plan, findings: Findings) -> None:
    """Raises at once, as every later check would take the placeholder for a variable."""
    unbound = [mount for mount in plan.mounts if after.number_in(mount.source) is not None]
    for mount in unbound:
        field = plan.field_of(mount)
        message = f"{field}: {{after}} is the output of an earlier job, which only `run --after JOB` names."
        findings.error(field, message, "Use that, or write the folder's path in its place.", item=mount)
    if unbound:
        findings.raise_errors()


def _check_limits(plan: Plan, findings: Findings) -> None:
    max_time = plan.site.settings.get("max_time")
    if plan.time and max_time and plan.time > max_time:
        limit = format_duration(max_time)
        field = "time" if plan.workload.time else "default_time"
        findings.error(
            field,
            f"{field} is {format_duration(plan.time)}, over the site's max_time of {limit}.",
            f"Ask for {limit} or less, or choose another partition.",
            needs="time",
        )
    max_gpus = plan.site.settings.get("gpus_per_node")
    if max_gpus is not None and not plan.gpus.slice and (plan.gpus.number or 0) > max_gpus:
        findings.error(
            "gpus",
            f"gpus is {plan.gpus.number} per node, over the site's gpus_per_node of {max_gpus}.",
            f"Ask for {max_gpus} or fewer; for more in all, raise nodes.",
        )


def _check_gpus(plan: Plan, findings: Findings) -> None:
    if plan.scheduler.is_local:
        return
    if plan.gpus.devices:
        message = "under a scheduler, a job cannot pick its GPUs by device."
        findings.error("gpus", message, f"Ask for a number:  gpus: {plan.gpus.number}")
    if plan.gpus.number is None:
        message = "gpus: all, but a scheduler needs a number, and the site gives no gpus_per_node."
        remedy = "Give a number, or add gpus_per_node to the site."
        findings.error("gpus", message, remedy, needs="gpus_per_node")
    if "CUDA_VISIBLE_DEVICES" in plan.env:
        message = "env.CUDA_VISIBLE_DEVICES replaces the scheduler's choice of GPUs."
        findings.note("env.CUDA_VISIBLE_DEVICES", message, "Remove it, unless the job has whole nodes.")


def _check_env_values(plan: Plan, findings: Findings) -> None:
    for name, value in plan.env.items():
        variable = re.search(_SHELL_VARIABLE, value)
        if variable:
            findings.note(
                f"env.{name}",
                f"env.{name} is literal text: ${variable[1]} is not expanded.",
                "To copy a host variable, use pass_env. To build on one, export it in a string command.",
            )
        elif is_secret(name, value) or without_secrets(value) != value:
            message = f"env.{name} looks like a secret, and its value will be in the rendered file."
            findings.note(f"env.{name}", message, f"List it by name instead:  secrets: [{name}]")


def _check_partition(plan: Plan, findings: Findings) -> None:
    scheduler = plan.scheduler
    known = plan.site.settings.get("partitions", {})
    name = partition_of(plan.site, scheduler.name, plan.workload.blocks)
    if not name or name in known:
        return
    field = f"{scheduler.name}.{scheduler.partition_key}"
    if known.keys() & name.split(","):
        findings.note(field, f"{name} is a list, so the limits of its partitions are not checked.")
        return
    match = closest(name, known, cutoff=0.6)
    if match and name != partition_of(plan.site, scheduler.name):
        findings.note(field, f'the site has no limits of its own for "{name}".', f'Did you mean "{match}"?')


def _check_retries(plan: Plan, findings: Findings) -> None:
    if not plan.workload.retries:
        return
    rules = plan.scheduler.rules
    if rules.is_one_machine(plan) and plan.workload.stall and rules.restarts_in_place(plan):
        return
    if rules.is_one_machine(plan):
        findings.note("retries", f"retries is not applied: nothing restarts a job on {plan.target.name}.")
    else:
        rules.check_retries(plan, findings)


def _note_missing_output(plan: Plan, findings: Findings) -> None:
    """In a writable container the program would succeed, and its results would go with the container."""
    is_mounted = any(f"{mount.target}/".startswith(f"{paths.OUTPUT}/") for mount in plan.mounts)
    if is_mounted or not plan.has_container or findings.is_unread("output") or findings.is_unread("mounts"):
        return
    if plan.names_folder(paths.OUTPUT):
        message = f"the command or env names {paths.OUTPUT}, but output is not set, so nothing there is kept."
        findings.note("command", message, "Add to the workload:  output: runs/{name}-{id}")


def _check_image_file(plan: Plan, findings: Findings) -> None:
    if not plan.image_file:
        return
    suffix = "." + str(plan.image_file).rpartition(".")[2]
    readers = READERS_OF_FILE[suffix]
    if plan.target.runtime not in readers:
        remedy = f"Use {' or '.join(readers)}, or name the image in its registry."
        findings.error("image", f"{plan.target.name} cannot run a {suffix} file.", remedy)


def _check_nodes_and_tasks(plan: Plan, findings: Findings) -> None:
    workload = plan.workload
    if workload.nodes > 1 and plan.scheduler.rules.is_one_machine(plan):
        message = f"nodes is {workload.nodes}, but {plan.target.name} runs on one machine."
        remedy = "Use the target pyxis, slurm-apptainer, pbs or k8s, or try it with --nodes 1."
        findings.error("nodes", message, remedy)
    if (plan.tasks > 1 or workload.mpi) and not plan.argv:
        field = "mpi" if workload.mpi else "tasks"
        findings.error(field, f"{field} needs a command to start.", "Add one.", needs="command")


def _check_packages(plan: Plan, findings: Findings) -> None:
    if plan.workload.pip and not plan.argv:
        message = "pip needs a command: the image's own would start without the packages."
        findings.error(
            "pip", message, "Add command, with the program that the image starts.", needs="command"
        )


def _check_processes(plan: Plan, findings: Findings) -> None:
    """The command is never rewritten, so what it says of its processes may not be what the job has."""
    workload = plan.workload
    text = workload.command
    if not isinstance(text, str):
        text = " ".join(plan.argv)
    words = text.split()
    if not words:
        return
    program = words[0]
    if plan.tasks > 1 and program in ("torchrun", "mpirun", "mpiexec"):
        message = f"{program} starts its own processes, and each of the {plan.tasks} tasks will run it."
        findings.note("command", message, "Remove tasks and mpi, or name the program itself.")

    torchrun = re.search(_TORCHRUN, text)
    if torchrun:
        _check_torchrun_flags(plan, torchrun["arguments"], findings)
    elif workload.nodes > 1 and plan.tasks == 1 and not workload.mpi and _is_python(program):
        message = f"each of the {workload.nodes} nodes runs the command once, and nothing joins them."
        findings.note("command", message, "For one training on all of them, start it with torchrun.")


def _is_python(program: str) -> bool:
    return bool(re.fullmatch(r"python[\d.]*", program))


def _check_torchrun_flags(plan: Plan, arguments: str, findings: Findings) -> None:
    actual: int | None
    for flag in re.finditer(_TORCHRUN_FLAG, arguments):
        # --standalone has no count: it means one node.
        asked = int(flag["count"] or 1)
        if flag["name"] in (None, "nnodes"):
            actual = plan.workload.nodes
            fact = f"nodes is {actual}"
        else:
            actual = plan.gpus.number
            fact = f"a node has {actual} GPUs"
        if actual and asked != actual:
            remedy = "Remove that flag: a bare torchrun gets the job's nodes and GPUs."
            findings.note("command", f"command has {flag[0]}, but {fact}.", remedy)


def site_has_model(plan: Plan, findings: Findings) -> bool:
    """For a target that cannot ask for a GPU model: whether the site has it anyway. Another is an error."""
    wanted = plan.gpus.model
    present = plan.site.settings.get("gpu")
    if not wanted or not present:
        return False
    wanted_words = _model_words(wanted)
    present_words = _model_words(present)
    if not (wanted_words <= present_words or present_words <= wanted_words):
        remedy = f"Choose another partition or site, or write gpus: {plan.gpus.number}"
        findings.error("gpus", f"gpus asks for {wanted}, but the site has {present}.", remedy)
    return True


def _model_words(model: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", model.lower())) - {"nvidia", "tesla"}
