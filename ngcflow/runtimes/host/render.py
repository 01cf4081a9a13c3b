"""No container, for those who are already inside one."""

from __future__ import annotations

from ngcflow.render import shell
from ngcflow.render.container import ContainerCommand
from ngcflow.render.context import JobContext
from ngcflow.render.shell import concat, option
from ngcflow.runtimes.common import gpus, on_host
from ngcflow.runtimes.common.flags import env_options
from ngcflow.runtimes.common.render import RuntimeRenderer
from ngcflow.workload import paths
from ngcflow.workload.paths import JobPath
from ngcflow.workload.plan import Plan


class HostRenderer(RuntimeRenderer):
    def container(self, context: JobContext) -> ContainerCommand:
        plan = context.plan
        _check(context)
        _check_mounts(context)
        # The program inherits all of the host's variables, so none has to be copied.
        gpus.set_cuda_variables(context)
        if plan.gpus.number == 0:
            context.set_default(gpus.CUDA_DEVICES, "")
        if context.workload.home:
            context.set_default("HOME", concat(context.workload.home))

        command = context.command()
        wrapper = []
        if command and "=" in str(command[0]):
            # env would take a program with = in its name for one more variable.
            wrapper = ["sh", "-c", 'exec "$@"', "sh"]
        before = []
        if plan.workdir:
            workdir = concat(_on_this_machine(plan, plan.workdir))
            before.append(f"cd {shell.quote(workdir)} || exit 125")
        options = env_options(context.variables)
        options += [option(f"{name}={value}") for name, value in plan.env.items()]
        return ContainerCommand(
            program=["env"],
            options=options,
            arguments=[wrapper, command],
            once=gpus.choose_for_cuda(context),
            before=before,
        )


RENDERER = HostRenderer()


def _on_this_machine(plan: Plan, path: JobPath) -> JobPath:
    """Where a path of the container is on this machine."""
    for mount in reversed(plan.mounts):
        if path == mount.target:
            return mount.source
        inside = path.below(mount.target)
        if inside:
            return JobPath((*mount.source.parts, *inside.parts))
    return path


def _check(context: JobContext) -> None:
    findings = context.findings
    on_host.check_resources(context)
    if not context.plan.argv:
        findings.error("command", "host needs a command: there is no image to have its own.", "Add one.")
    if context.plan.user not in ("caller", "image"):
        findings.error("user", "host runs the command as you.", "Leave out user, with --set user=")


def _check_mounts(context: JobContext) -> None:
    plan = context.plan
    findings = context.findings
    for mount in plan.mounts:
        field = plan.field_of(mount)
        target = str(mount.target)
        if mount.source == mount.target:
            if mount.read_only:
                findings.note(field, f"host cannot make {target} read-only.", item=mount)
        elif field == "mounts":
            remedy = "Have the program use the first path, and leave out the mount: --set mounts="
            findings.error(field, f"host cannot mount {mount.source} at {target}.", remedy, item=mount)
        elif plan.names_folder(target):
            remedy = "Write the folder's own path."
            if target == paths.CODE:
                remedy = "Write a relative path."
            findings.error(field, f"the command or env names {target}, which host does not have.", remedy)
