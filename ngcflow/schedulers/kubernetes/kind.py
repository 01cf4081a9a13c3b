"""Which object a Plan becomes on Kubernetes, and which scheduler places its pods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ngcflow.workload.plan import Plan

POD_SCHEDULERS = ("runai", "kai")
# The kinds whose pods a Job starts.
JOB_KINDS = ("job", "trainjob")
# The labels by which Kubeflow's operators tell a job's pods apart.
TYPE_LABEL = "training.kubeflow.org/replica-type"
INDEX_LABEL = "training.kubeflow.org/replica-index"


def pod_scheduler_of(plan: Plan) -> str | None:
    """`runai` or `kai`, where one of them places the pods."""
    if plan.target.scheduler != "kubernetes":
        return None
    return pod_scheduler_in(plan.blocks["kubernetes"], plan.target.runtime)


def pod_scheduler_in(settings: Mapping[str, Any], asked: str) -> str | None:
    """The same, from the `kubernetes` block and the kind that the target asks for."""
    for name in (asked, settings.get("scheduler"), settings.get("kind")):
        if name in POD_SCHEDULERS:
            return name
    return None


def kind_of(plan: Plan) -> str:
    """The main object: pod, job, an operator's kind, or deployment. Empty on other targets."""
    if plan.target.scheduler != "kubernetes":
        return ""
    if plan.interactive:
        return "pod"
    asked = plan.target.runtime
    if asked in POD_SCHEDULERS:
        return _kind_under(asked, plan)
    if asked == "job" and plan.service:
        return "deployment"
    return asked


def _kind_under(pod_scheduler: str, plan: Plan) -> str:
    """The targets runai and kai name no object, so the workload decides."""
    has_several_nodes = plan.workload.nodes > 1
    if plan.service:
        if has_several_nodes and plan.service.is_nim:
            return "nim"
        if pod_scheduler == "runai":
            return "knative"
        return "deployment"
    if not has_several_nodes:
        return "job"
    if plan.workload.mpi:
        return "mpijob"
    if pod_scheduler == "kai":
        return "job"
    # Run:ai places a Job's pods one by one, and a training operator's as a gang.
    return "pytorchjob"
