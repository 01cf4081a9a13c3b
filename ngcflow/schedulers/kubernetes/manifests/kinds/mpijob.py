"""The MPI operator's MPIJob: a launcher whose mpirun starts the ranks on the workers."""

from __future__ import annotations

import re

from ngcflow.render import program, sampling, templates
from ngcflow.render.environment import Rendezvous
from ngcflow.render.templates import Templates
from ngcflow.schedulers.kubernetes.kind import pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests import commands, group
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.kinds import training
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.schedulers.kubernetes.manifests.patch import ObjectPatch
from ngcflow.schedulers.kubernetes.manifests.pod import pod_spec
from ngcflow.workload.plan import Plan
from ngcflow.workload.units import format_duration

_TEMPLATES = Templates.beside(__file__)

# Not 22, which is taken on the host's network.
_PORT = 2222
_SHELL_FILE = "/dev/shm/ngcflow-shell"
_MPIRUN = r"(?<![\w.-])mpi(run|exec)(?![\w.-])"


def build(builder: ManifestBuilder) -> list[Object]:
    plan = builder.plan
    _check(builder)
    patch = ObjectPatch(builder.settings, "MPIJob", builder.findings)
    launcher_works = _launcher_works(builder)
    launcher = _pod(builder, _launcher_command(builder), "0", is_node=launcher_works)
    workers = plan.workload.nodes
    if launcher_works:
        workers -= 1
    worker = _pod(builder, _worker_command(builder, workers), training.REPLICA_INDEX, is_node=True)
    worker.pop("activeDeadlineSeconds", None)
    worker["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": _PORT}, "periodSeconds": 5}

    spec: Object = {"slotsPerWorker": _slots(plan)}
    if launcher_works:
        spec["runLauncherAsWorker"] = True
    # A gang must have all of its pods from the start.
    if launcher_works and pod_scheduler_of(plan):
        spec["launcherCreationPolicy"] = "AtStartup"
    else:
        spec["launcherCreationPolicy"] = "WaitForWorkersReady"
    spec["runPolicy"] = {
        "cleanPodPolicy": Commented("Running", "the workers would keep their GPUs"),
        "backoffLimit": plan.workload.retries or 0,
        **training.suspension(plan),
    }
    spec["mpiReplicaSpecs"] = {
        "Launcher": training.replicas(1, patch.template(builder.template(launcher, has_gpus=launcher_works))),
        "Worker": training.replicas(workers, patch.template(builder.template(worker))),
    }
    return [patch.main(builder.main("kubeflow.org/v2beta1", "MPIJob", spec))]


def _launcher_works(builder: ManifestBuilder) -> bool:
    """Whether the launcher is also the first node. KAI takes no MPIJob without a worker."""
    return not builder.settings.get("master", True) and builder.workload.nodes > 1


def _pod(builder: ManifestBuilder, argv: list[str], node_rank: str | Object, *, is_node: bool) -> Object:
    first_node = "launcher" if _launcher_works(builder) else "worker-0"
    place: Rendezvous[Object] = Rendezvous(
        builder.plan.job_id or builder.name,
        training.only_index(builder),
        address=f"{builder.name}-{first_node}.{builder.name}",
        node_rank=node_rank,
    )
    return pod_spec(builder, place.variables(builder.plan), argv, is_node=is_node)


def _slots(plan: Plan) -> int:
    if _starts_own_ranks(plan):
        return plan.gpus.number or 1
    return plan.tasks


def _script(name: str, **slots: str) -> str:
    """A pod's script, with the remote shell for an image that has no sshd, such as NGC's PyTorch."""
    shell = _TEMPLATES.text("mpi_shell", port=_PORT)
    # -p skips the image's BASH_ENV, which would run for every readiness probe.
    run_shell = f"bash -p {_SHELL_FILE}"
    return _TEMPLATES.text(
        name, port=_PORT, shell=shell, shell_file=_SHELL_FILE, run_shell=run_shell, **slots
    )


def _worker_command(builder: ManifestBuilder, workers: int) -> list[str]:
    script = _script("mpi_worker")
    if group.is_wanted(builder.plan):
        seconds = group.start_timeout(builder.plan)
        waiting = _TEMPLATES.text(
            "mpi_give_up",
            workers=workers,
            name=builder.name,
            port=_PORT,
            seconds=seconds,
            timeout=format_duration(seconds),
        )
        script = f"{waiting}\n{script}"
    return ["bash", "-c", script]


def _starts_own_ranks(plan: Plan) -> bool:
    has_mpirun = re.search(_MPIRUN, " ".join(plan.argv))
    return bool(has_mpirun) and not plan.workload.mpi and plan.tasks == 1


def _launcher_command(builder: ManifestBuilder) -> list[str]:
    plan = builder.plan
    argv = program.wrapped(plan, relays=False)
    sampler = sampling.sampler(plan, builder.findings)
    start = 'exec "$@"'
    if not _starts_own_ranks(plan):
        start = templates.text("mpirun", tasks=plan.tasks * plan.workload.nodes)
        argv = commands.within(sampler, "sample", argv)
    elif sampler:
        builder.findings.note(
            "bench", "bench: the command starts its own ranks, so the GPUs are not sampled."
        )
    launcher = _script("mpi_launcher", start=start)
    return commands.supervised(plan, commands.within(launcher, "launch", argv), log_suffix="")


def _check(builder: ManifestBuilder) -> None:
    plan = builder.plan
    findings = builder.findings
    training.check(builder, "an MPIJob")
    if not plan.argv:
        findings.error("command", "an MPIJob needs a command to start.", "Add one.", needs="command")
    if plan.workload.stall and _starts_own_ranks(plan):
        message = "stall cannot watch the ranks that the command's own mpirun starts in other pods."
        findings.error("stall", message, "Write mpi: true, and name the program itself.")
    if plan.user not in ("image", "root"):
        message = "an MPIJob runs as root, as only root can read the key that its pods share."
        findings.error("user", message, "Write user: root.")
