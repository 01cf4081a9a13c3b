"""What Kubeflow's kinds have in common."""

from __future__ import annotations

from ngcflow.schedulers.kubernetes.kind import INDEX_LABEL
from ngcflow.schedulers.kubernetes.manifests import scheduling
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.schedulers.kubernetes.manifests.pod import from_field
from ngcflow.workload.plan import Plan

REPLICA_INDEX = from_field(f"metadata.labels['{INDEX_LABEL}']")


def check_array(builder: ManifestBuilder, kind: str) -> None:
    workload = builder.workload
    if workload.array and workload.array.size > 1:
        remedy = "Use one node and the target k8s, or a Slurm or PBS target."
        builder.findings.error("array", f"{kind} cannot be an array.", remedy)


def check(builder: ManifestBuilder, kind: str) -> None:
    check_array(builder, kind)
    if builder.workload.retries:
        builder.findings.note("retries", f"retries: {kind} also restarts after the program's own error.")


def only_index(builder: ManifestBuilder) -> str:
    """The index of an array of one copy, which is all that these kinds can be."""
    if builder.workload.array:
        return str(builder.workload.array.first)
    return "0"


def suspension(plan: Plan) -> Object:
    """The part of a run policy that leaves the start to Kueue."""
    if not scheduling.starts_suspended(plan):
        return {}
    return {
        "suspend": Commented(True, "or a Kueue that does not manage this kind would let it skip the queue")
    }


def replicas(count: int, template: Object, restart: str = "Never") -> Object:
    return {"replicas": count, "restartPolicy": restart, "template": template}
