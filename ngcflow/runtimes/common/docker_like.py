"""What the runtimes with an engine and Docker's command line have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ngcflow.render import ports, shell, steps, templates
from ngcflow.render.container import ContainerCommand
from ngcflow.render.context import JobContext
from ngcflow.render.extra_options import Conflict, extra_options
from ngcflow.render.script import paragraphs
from ngcflow.render.shell import Expr, Option, Raw, concat, option
from ngcflow.runtimes.common import on_host
from ngcflow.runtimes.common.flags import PROXIES, bind, copy_loop, env_options
from ngcflow.workload import paths
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.plan import Plan
from ngcflow.workload.units import format_size

# A cap, not a reservation.
_DEFAULT_SHM = 16 << 30
_WHY_ULIMIT = {"memlock": "NCCL and InfiniBand pin memory", "stack": "NGC's advice; unlimited can crash NCCL"}


def has_default_limits(plan: Plan) -> bool:
    return "ulimits" not in plan.site.settings


def user_options(plan: Plan) -> list[Option]:
    """For the caller, the engine's own statements must have set the array `user`."""
    if plan.user == "image":
        return []
    if plan.user == "caller":
        return [option(Raw('"${user[@]}"'), why="new files are yours, and you keep your groups")]
    if plan.user == "root":
        return [option("--user", "0:0")]
    return [option("--user", plan.user)]


def container(
    context: JobContext, own_options: Sequence[Option], own_statements: Sequence[str], is_rootless: str
) -> ContainerCommand:
    """The command, given what only this engine has: the options for its init, its GPUs and its user.

    `is_rootless` is the shell's test for an engine that runs without root.
    """
    plan = context.plan
    engine = context.runtime.name
    extra = extra_options(plan, f"{engine}.options", context.findings, overruled=_conflicts(context))
    command = context.command()
    # Podman drops the CR of a CRLF in --env NAME=VALUE, but not in a value that it copies by name.
    by_name = [name for name, value in plan.env.items() if "\r\n" in value]
    options = [
        option("--rm"),
        option("--name", _container_name(context)),
        *own_options,
        *_resources(context, extra),
        *_network(context),
        *_surroundings(plan),
        *_variables(context, by_name),
        *extra,
    ]

    program = [engine, "run"]
    if by_name:
        program = ["env", *(f"{name}={plan.env[name]}" for name in by_name), *program]
    statements = [*own_statements, *_make_mount_points(context)]
    if plan.interactive:
        statements.insert(0, steps.FIND_TERMINAL)
    return ContainerCommand(
        program=program,
        options=options,
        arguments=[[str(plan.image)], command],
        before=paragraphs(_clean_up(context), statements),
        after_options=_late_options(context, is_rootless),
        stop="stop" if context.traits.stop_seconds else "",
    )


def _conflicts(context: JobContext) -> list[Conflict]:
    workload = context.workload
    return [
        Conflict("shm", "--shm-size", workload.shm),
        Conflict("memory", r"--memory[= ]|-m", workload.memory),
        Conflict("cpus", r"--cpus[= ]", workload.cpus),
        Conflict("user", r"--user[= ]|-u", workload.user),
        Conflict("workdir", r"--workdir|-w", workload.workdir),
        *(Conflict(f"env.{name}", rf"(--env[= ]|-e ?){name}(=|$)") for name in workload.env),
    ]


def _container_name(context: JobContext) -> str | Expr:
    rendezvous = context.rendezvous
    parts = [context.plan.name, "-", rendezvous.job_id]
    if context.workload.array:
        parts += ["-", rendezvous.index]
    if context.workload.nodes > 1:
        parts += ["-node", rendezvous.node_rank]
    if context.plan.interactive:
        parts += ["-shell", Expr("$$")]
    return concat(*parts)


def _resources(context: JobContext, extra: list[Option]) -> list[Option]:
    plan = context.plan
    workload = context.workload
    options = []
    shares_ipc = any(item.words in (("--ipc=host",), ("--ipc", "host")) for item in extra)
    if not shares_ipc:
        size = format_size(workload.shm or _DEFAULT_SHM, "m", "g")
        options.append(option("--shm-size", size, why="the default, 64 MB, crashes NCCL and data loaders"))
    elif workload.shm:
        context.findings.note("shm", "shm is not applied: with --ipc=host, /dev/shm is the host's.")
    for name, limit in plan.ulimits.items():
        # The default for memlock depends on the engine, so it is among the late options.
        if name != "memlock" or not has_default_limits(plan):
            options.append(option("--ulimit", f"{name}={limit}", why=_WHY_ULIMIT.get(name, "")))
    if workload.cpus:
        options.append(option("--cpus", str(workload.cpus)))
    if workload.memory:
        options.append(option("--memory", format_size(workload.memory, "m", "g")))
    return options + [option("--device", device) for device in plan.devices]


def _network(context: JobContext) -> list[Option]:
    if context.plan.shares_network:
        on_host.check_ports(context)
        if context.workload.nodes == 1:
            # The user's own options ask for the host's network.
            return []
        return [option("--network", "host", why="the nodes must reach each other")]
    return [option("--publish", ports.published(context, port)) for port in context.workload.ports]


def _surroundings(plan: Plan) -> list[Option]:
    """The terminal, the mounts, the working folder and the entrypoint."""
    options = []
    if plan.interactive:
        options.append(option("--interactive", Raw("${terminal:+--tty}")))
    options += map(bind, plan.mounts)
    if plan.workdir:
        options.append(option("--workdir", concat(plan.workdir)))
    if not plan.workload.entrypoint:
        options.append(option("--entrypoint", "", why="skip the image's"))
    return options


def _variables(context: JobContext, by_name: list[str]) -> list[Option]:
    plan = context.plan
    is_unknown_user = plan.user not in ("image", "root")
    if context.workload.home:
        context.set_default("HOME", paths.HOME)
    elif is_unknown_user:
        context.set_default("HOME", "/tmp")
    if plan.user == "caller":
        context.set_default("USER", Expr("$(id -un)"))
    elif is_unknown_user:
        context.set_default("USER", "user")
    if plan.gpus.number == 0:
        context.set_default("NVIDIA_VISIBLE_DEVICES", "void")

    options = env_options(context.variables, "--env")
    for name, value in plan.env.items():
        if name in by_name:
            options.append(option("--env", name))
        else:
            options.append(option("--env", f"{name}={value}"))
    for name in context.workload.secrets:
        options.append(option("--env", name, why="a secret: by name only"))
    return options


def _late_options(context: JobContext, is_rootless: str) -> list[str]:
    """Statements that add the options which depend on the node. They go first, so that the user's win."""
    copied = [name for name in context.passed_variables() if name not in context.workload.secrets]
    if context.plan.shares_network:
        copied += PROXIES
    lines = copy_loop(copied, 'options=(--env "$variable" "${options[@]}")')
    if has_default_limits(context.plan):
        lines.append(f"# {_WHY_ULIMIT['memlock']}, which only an engine with root can allow.")
        lines.append(is_rootless + ' || options=(--ulimit memlock=-1 "${options[@]}")')
    return lines


def _clean_up(context: JobContext) -> list[str]:
    """The engine keeps a container whose client is killed, and that would hold on to its GPUs."""
    traits = context.traits
    if context.plan.interactive or not (traits.stop_seconds or traits.time_limit):
        return templates.lines("scratch", also="")

    context.script.runs_functions_by_name = True
    engine = context.runtime.name
    name = shell.quote(_container_name(context))
    if traits.stop_seconds:
        stop = f"{engine} stop -t {traits.stop_seconds} {name} >/dev/null"
        return [f"stop() {{ {stop}; }} # before the job is killed", *templates.lines("scratch", also="")]
    remove = f"{engine} rm --force {name} >/dev/null 2>&1 || true"
    return [
        f"clean_up() {{ {remove}; }} # in case its client was killed",
        *templates.lines("scratch", also="clean_up; "),
    ]


def _make_mount_points(context: JobContext) -> list[str]:
    """Make the place for each mount inside another, which the engine would make as root."""
    by_target = {str(mount.target): mount for mount in context.plan.mounts}
    lines = []
    for mount in context.plan.mounts:
        outer = _outer_mount(mount, by_target)
        if outer is None or outer.read_only:
            continue
        inside = mount.target.below(outer.target)
        if inside:
            helper = context.script.helper("mount_point")
            lines.append(shell.join([helper, concat(outer.source), concat(inside), concat(mount.source)]))
    return lines


def _outer_mount(mount: Mount, by_target: Mapping[str, Mount]) -> Mount | None:
    """The mount on the nearest folder above this one."""
    folder = str(mount.target)
    while folder:
        folder = folder.rpartition("/")[0]
        if folder in by_target:
            return by_target[folder]
    return None
