"""Whose turn it is: Kueue's queue, a priority, and Run:ai's or KAI's scheduler."""

from __future__ import annotations

from ngcflow.schedulers.kubernetes.kind import JOB_KINDS, kind_of, pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object, without_empty
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.sharing import priority_class
from ngcflow.workload.units import MIB

QUEUE = "kueue.x-k8s.io/queue-name"
# Kueue gives a Job that names no queue to this one, if the namespace has it.
DEFAULT_QUEUE = "default"
GATE = "kueue.x-k8s.io/admission"
_PROJECT = {"runai": "project", "kai": "kai.scheduler/queue"}
_POOL = {"runai": "runai/node-pool", "kai": "kai.scheduler/node-pool"}
_PREEMPTIBILITY = "kai.scheduler/preemptibility"
_KAIS_DEFAULT_QUEUE = "default-queue"
_TITLES = {"runai": "Run:ai", "kai": "KAI"}
_PROJECT_NOUNS = {"runai": "project", "kai": "queue"}
# Kueue does not know these kinds, but can hold back their pods.
_QUEUED_BY_POD = ("knative", "nim")


def is_preemptible(plan: Plan) -> bool | None:
    """KAI installs its default queue with no quota, and gives only preemptible work more than that."""
    if plan.workload.preemptible is None and _is_a_service_without_quota(plan):
        return True
    return plan.workload.preemptible


def _is_a_service_without_quota(plan: Plan) -> bool:
    is_default_queue = plan.scheduler_settings.get("project") == _KAIS_DEFAULT_QUEUE
    return bool(plan.service) and pod_scheduler_of(plan) == "kai" and is_default_queue


def priority_of(plan: Plan) -> str | None:
    """The PriorityClass of the pods."""
    name = priority_class(plan)
    if name or not pod_scheduler_of(plan) or is_preemptible(plan) is None:
        return name
    # Older releases of Run:ai tell from the class alone whether they may preempt.
    if is_preemptible(plan):
        return "train"
    if plan.service:
        return "inference"
    return "build"


def queues_each_copy(plan: Plan) -> bool:
    """Kueue takes an array with a failed copy for a Job whose pods are not ready, and evicts the others."""
    settings = plan.scheduler_settings
    array = plan.workload.array
    if kind_of(plan) != "job" or not array or array.size == 1:
        return False
    if settings.get("queue", DEFAULT_QUEUE) == DEFAULT_QUEUE:
        return False
    return bool(settings.get("queue_copies", True))


def _is_queued_by_pod(plan: Plan) -> bool:
    return kind_of(plan) in _QUEUED_BY_POD or queues_each_copy(plan)


def starts_suspended(plan: Plan) -> bool:
    """Kueue suspends only the kinds that it is set up for, and any other would start outside the quota."""
    return "queue" in plan.scheduler_settings and kind_of(plan) in ("pytorchjob", "trainjob", "mpijob")


def gang_annotations(plan: Plan) -> Object:
    """For a Job. KAI heeds it from 0.15."""
    if pod_scheduler_of(plan) != "kai" or kind_of(plan) != "job" or plan.workload.nodes == 1:
        return {}
    return {"kai.scheduler/batch-min-member": str(plan.workload.nodes)}


def owner_labels(plan: Plan) -> Object:
    labels = _scheduler_labels(plan)
    if "queue" in plan.scheduler_settings and not _is_queued_by_pod(plan):
        labels[QUEUE] = plan.scheduler_settings["queue"]
    return labels


def pod_labels(plan: Plan) -> Object:
    labels = _scheduler_labels(plan)
    if "queue" in plan.scheduler_settings and _is_queued_by_pod(plan):
        labels[QUEUE] = plan.scheduler_settings["queue"]
    return labels


def _scheduler_labels(plan: Plan) -> Object:
    scheduler = pod_scheduler_of(plan)
    if not scheduler:
        return {}
    settings = plan.scheduler_settings
    labels = {_PROJECT[scheduler]: settings.get("project"), _POOL[scheduler]: _only_pool(plan)}
    # It is a label, as Knative refuses the pod's own field.
    labels["priorityClassName"] = priority_of(plan)
    if is_preemptible(plan):
        labels[_PREEMPTIBILITY] = "preemptible"
    elif plan.workload.preemptible is False:
        labels[_PREEMPTIBILITY] = "non-preemptible"
    return without_empty(**labels)


def _only_pool(plan: Plan) -> str | None:
    """The job's node pool, if one label can name it. The default pool's nodes have no label."""
    pools: tuple[str, ...] = plan.scheduler_settings.get("node_pools", ())
    if len(pools) == 1 and pools[0] != "default":
        return pools[0]
    return None


def pod_fields(plan: Plan) -> Object:
    scheduler = pod_scheduler_of(plan)
    fields = without_empty(priorityClassName=priority_of(plan))
    if scheduler:
        fields = {"schedulerName": f"{scheduler}-scheduler"}
    if queues_each_copy(plan):
        gate = Commented(GATE, "or a Kueue that does not manage pods would let them skip the queue")
        fields["schedulingGates"] = [{"name": gate}]
    return fields


def pool_terms(plan: Plan) -> list[Object]:
    """Run:ai takes several pools, or the default one, as alternatives of node affinity."""
    if pod_scheduler_of(plan) != "runai" or _only_pool(plan):
        return []
    terms: list[Object] = []
    for pool in plan.scheduler_settings.get("node_pools", ()):
        if pool == "default":
            terms.append({"key": _POOL["runai"], "operator": "DoesNotExist"})
        else:
            terms.append({"key": _POOL["runai"], "operator": "In", "values": [pool]})
    return terms


def share_annotations(plan: Plan) -> Object:
    annotations = {}
    if plan.gpus.fraction:
        annotations["gpu-fraction"] = plan.gpus.fraction
    if plan.gpus.memory:
        annotations["gpu-memory"] = str(plan.gpus.memory // MIB)
    return annotations


def check(plan: Plan, findings: Findings) -> None:
    if plan.workload.preemptible and kind_of(plan) != "pod" and not _is_restart_settled(plan):
        message = "preemptible: without retries, the job may end when it is first preempted."
        findings.note("preemptible", message, "Add retries: 10")
    note_a_whole_array(plan, findings)
    scheduler = pod_scheduler_of(plan)
    if scheduler:
        _check_pod_scheduler(plan, scheduler, findings)
        return
    for key in ("project", "node_pools"):
        if key in plan.scheduler_settings:
            message = f"kubernetes.{key} is not applied: {plan.target.name} uses Kubernetes's own scheduler."
            findings.note(f"kubernetes.{key}", message, "Add kubernetes.scheduler: runai, or kai.")


def note_a_whole_array(plan: Plan, findings: Findings) -> None:
    array = plan.workload.array
    if "queue" in plan.scheduler_settings and array and array.size > 1 and not queues_each_copy(plan):
        message = (
            "array: Kueue admits it as a whole, and from 0.19 evicts it once too many copies have failed."
        )
        remedy = "Limit how many copies run at once. With 0-99%20, up to 80 copies may fail."
        findings.note("array", message, remedy)


def _is_restart_settled(plan: Plan) -> bool:
    """Whether the user has chosen what follows preemption, or the cluster starts the pod again anyway."""
    if plan.service or plan.workload.retries is not None:
        return True
    return kind_of(plan) in JOB_KINDS and not pod_scheduler_of(plan)


def _note_default_queue(plan: Plan, findings: Findings) -> None:
    fact = f"KAI installs {_KAIS_DEFAULT_QUEUE} with no quota"
    if is_preemptible(plan):
        remedy = "To protect the service, set kubernetes.project to a queue that has a quota."
        findings.note("serve", f"the service is preemptible: {fact}, and nothing else starts there.", remedy)
    else:
        remedy = "Unless that queue has been given a quota, name another in kubernetes.project."
        findings.note("preemptible", f"preemptible: {fact}, so only preemptible work starts there.", remedy)


def _check_pod_scheduler(plan: Plan, scheduler: str, findings: Findings) -> None:
    settings = plan.scheduler_settings
    title = _TITLES[scheduler]
    if "project" not in settings:
        message = f"{title} needs a {_PROJECT_NOUNS[scheduler]}."
        remedy = "Add kubernetes: {project: NAME} to the site, or give --set kubernetes.project=NAME"
        findings.error("kubernetes.project", message, remedy, needs="kubernetes")
    if _is_a_service_without_quota(plan) and not plan.workload.preemptible:
        _note_default_queue(plan, findings)
    if scheduler == "kai" and len(settings.get("node_pools", ())) > 1:
        findings.error("kubernetes.node_pools", "KAI takes one node pool for a job.", "Keep one.")
    if scheduler == "runai" and kind_of(plan) == "job" and plan.workload.nodes > 1:
        message = f"{title} would start a Job's pods one by one, and not as a gang."
        findings.error("nodes", message, f"Use the target {scheduler}, pytorchjob or mpijob.")
