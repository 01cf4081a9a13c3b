"""What a cluster must have besides Kubernetes. A manifest names it, and `run` looks for it."""

from __future__ import annotations

from typing import NamedTuple

from ngcflow.schedulers.kubernetes.kind import kind_of, pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests import claims, scheduling
from ngcflow.workload.plan import Plan

KNATIVE_METRICS = ("concurrency", "rps")


class Need(NamedTuple):
    what: str
    api: str
    """The group, or the group and version, that it adds to the API."""
    resources: tuple[str, ...] = ()
    """The kinds without which nothing can start."""
    without: str = ""
    """What happens without it, if the job can be submitted all the same."""
    field: str = ""


_OF_THE_KIND = {
    "pytorchjob": Need("Kubeflow's training operator 1.x", "kubeflow.org/v1", ("pytorchjobs",)),
    "trainjob": Need(
        "Kubeflow Trainer 2", "trainer.kubeflow.org/v1alpha1", ("trainjobs", "trainingruntimes")
    ),
    "mpijob": Need("Kubeflow's MPI operator", "kubeflow.org/v2beta1", ("mpijobs",)),
    "knative": Need("Knative Serving", "serving.knative.dev/v1", ("services",)),
    "nim": Need("the NIM operator", "apps.nvidia.com/v1alpha1", ("nimservices", "nimcaches")),
}
_SEVERAL_NODES = Need("LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", ("leaderworkersets",))
_DRA = Need(
    "dynamic resource allocation, as from Kubernetes 1.34", claims.DRA_API, ("resourceclaimtemplates",)
)
_COMPUTE_DOMAINS = Need(
    "NVIDIA's DRA driver, unless kubernetes.compute_domain is false", claims.DOMAIN_API, ("computedomains",)
)
_SCHEDULERS = {"runai": "Run:ai", "kai": "the KAI scheduler"}


def metric_of(plan: Plan) -> str:
    """What a service scales on."""
    assert plan.service
    metric: str | None = plan.service.given.get("metric")
    if kind_of(plan) == "knative":
        return metric or KNATIVE_METRICS[0]
    if metric and metric not in KNATIVE_METRICS:
        return metric
    return plan.service.server.metric


def needs_of(plan: Plan) -> list[Need]:
    kind = kind_of(plan)
    pod_scheduler = pod_scheduler_of(plan)
    needs = []
    if kind in _OF_THE_KIND:
        needs.append(_OF_THE_KIND[kind])
    if kind == "nim" and plan.workload.nodes > 1:
        needs.append(_SEVERAL_NODES)
    if pod_scheduler:
        needs.append(Need(_SCHEDULERS[pod_scheduler], "scheduling.run.ai", without="the pods will not start"))
    if "queue" in plan.scheduler_settings:
        needs.append(_kueue(plan))
    if claims.claims_gpus(plan):
        needs.append(_DRA)
    if claims.has_compute_domain(plan):
        needs.append(_COMPUTE_DOMAINS)
    if plan.service and plan.service.scales:
        needs += _needs_to_scale_on(metric_of(plan))
    return needs


def _kueue(plan: Plan) -> Need:
    without = "the job starts without queueing"
    if scheduling.starts_suspended(plan) or scheduling.queues_each_copy(plan):
        without = "the job will not start"
    return Need("Kueue", "kueue.x-k8s.io", without=without)


def _needs_to_scale_on(metric: str) -> list[Need]:
    if metric in KNATIVE_METRICS:
        return []
    if metric == "cpu":
        what = "the metrics server"
        api = "metrics.k8s.io"
    else:
        what = f"Prometheus, and an adapter that offers {metric} for pods"
        api = "custom.metrics.k8s.io"
    return [
        Need(what, api, without="the service stays at its minimum number of replicas", field="serve.replicas")
    ]
