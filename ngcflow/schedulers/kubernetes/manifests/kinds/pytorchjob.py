"""The training operator's PyTorchJob: a master and workers that are alike, or only workers."""

from __future__ import annotations

import re

from ngcflow.render.environment import TORCH_PORT, Rendezvous, is_users
from ngcflow.schedulers.kubernetes.kind import INDEX_LABEL, TYPE_LABEL
from ngcflow.schedulers.kubernetes.manifests import commands, group
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.kinds import training
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.schedulers.kubernetes.manifests.patch import ObjectPatch
from ngcflow.schedulers.kubernetes.manifests.pod import pod_spec
from ngcflow.workload.plan import Plan

# The operator appends these, so its values win.
_ALWAYS_SET = ("PET_NNODES", "PET_NPROC_PER_NODE")
_SET_WITH_A_MASTER = "MASTER_ADDR MASTER_PORT PET_MASTER_ADDR PET_MASTER_PORT PET_NODE_RANK RANK WORLD_SIZE"


def build(builder: ManifestBuilder) -> list[Object]:
    plan = builder.plan
    set_by_operator = list(_ALWAYS_SET)
    if builder.settings.get("master", True):
        set_by_operator += _SET_WITH_A_MASTER.split()
    _check(builder, set_by_operator)
    port = _master_port(builder)
    place: Rendezvous[Object] = Rendezvous(
        plan.job_id or builder.name,
        training.only_index(builder),
        address=f"{builder.name}-worker-0",
        node_rank=training.REPLICA_INDEX,
    )
    ours = {name: value for name, value in place.variables(plan).items() if name not in set_by_operator}
    pod = pod_spec(builder, ours, commands.arguments(plan, builder.findings))
    # The operator opens this port in each pod's Service, and tells the pods of it.
    pod["containers"][0].setdefault("ports", []).append({"name": "pytorchjob-port", "containerPort": port})
    patch = ObjectPatch(builder.settings, "PyTorchJob", builder.findings)
    template = patch.template(builder.template(pod))
    for container in template["spec"]["containers"]:
        if container["name"] == "main":
            container["name"] = Commented("pytorch", "the operator insists")

    spec = {
        "nprocPerNode": _processes_per_node(plan),
        "runPolicy": _run_policy(plan),
        "pytorchReplicaSpecs": _replica_specs(builder, template),
    }
    return [*_peer_services(builder), patch.main(builder.main("kubeflow.org/v1", "PyTorchJob", spec))]


def _peer_services(builder: ManifestBuilder) -> list[Object]:
    """A name for each pod, by which they meet. The operator's own names resolve only once a pod is ready."""
    plan = builder.plan
    if not group.waiter(plan) and not group.restarts_together(plan):
        return []
    replicas = [("worker", index) for index in range(plan.workload.nodes)]
    if builder.settings.get("master", True):
        replicas = [("master", 0), *replicas[:-1]]
    services = []
    for rank, (role, index) in enumerate(replicas):
        labels = {TYPE_LABEL: role, INDEX_LABEL: str(index)}
        spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": builder.selector | labels}
        service = builder.make("v1", "Service", spec)
        service["metadata"]["name"] = group.pod_host(plan, str(rank))
        services.append(service)
    return services


def _processes_per_node(plan: Plan) -> str:
    if plan.env.get("PET_NPROC_PER_NODE"):
        return plan.env["PET_NPROC_PER_NODE"]
    if plan.tasks > 1:
        return str(plan.tasks)
    return str(plan.gpus.number or 1)


def _run_policy(plan: Plan) -> Object:
    retries = plan.workload.retries
    policy = {"cleanPodPolicy": Commented("Running", "when one node fails, the others are stopped")}
    if retries:
        policy["backoffLimit"] = Commented(retries * plan.workload.nodes + 1, "counts each node's restarts")
    if retries and plan.time:
        seconds = min(plan.time * (retries + 1), 2**31 - 1)
        policy["activeDeadlineSeconds"] = Commented(seconds, "over all of its tries")
    return policy | training.suspension(plan)


def _replica_specs(builder: ManifestBuilder, template: Object) -> Object:
    restart = "OnFailure" if builder.workload.retries else "Never"
    workers = builder.workload.nodes
    specs = {}
    if builder.settings.get("master", True):
        specs["Master"] = training.replicas(1, template, restart)
        workers -= 1
    if workers:
        specs["Worker"] = training.replicas(workers, template, restart)
    return specs


def _check(builder: ManifestBuilder, set_by_operator: list[str]) -> None:
    plan = builder.plan
    findings = builder.findings
    training.check(builder, "a PyTorchJob")
    if plan.workload.mpi and plan.workload.nodes > 1:
        message = "a PyTorchJob cannot start MPI ranks on several nodes."
        findings.error("mpi", message, "Use the target mpijob.")
    _note_endless_wait(builder)
    for name in set_by_operator:
        # The user's values for these two reach the operator through the spec.
        if not is_users(plan, name) or name in ("MASTER_PORT", "PET_NPROC_PER_NODE"):
            continue
        remedy = "Remove it"
        if name not in _ALWAYS_SET:
            remedy += ", or write kubernetes: {master: false}"
        findings.error(f"env.{name}", f"the training operator would replace {name}.", remedy)


def _note_endless_wait(builder: ManifestBuilder) -> None:
    """The operator's init container waits for the master, and its restarts do not count as retries."""
    plan = builder.plan
    has_master = builder.settings.get("master", True)
    if has_master and plan.workload.retries and not plan.time and group.restarts_together(plan):
        message = "retries: if the master is never scheduled, the workers keep their GPUs for ever."
        remedy = "Give the job a time limit, or write kubernetes: {master: false}"
        builder.findings.note("retries", message, remedy)


def _master_port(builder: ManifestBuilder) -> int:
    """0 once a wrong one is reported."""
    port = builder.plan.env.get("MASTER_PORT", TORCH_PORT)
    if re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536:
        return int(port)
    builder.findings.error("env.MASTER_PORT", f'env.MASTER_PORT: "{port}" is not a TCP port.', "Remove it.")
    return 0
