"""What the kinds that serve have in common."""

from __future__ import annotations

import math

from ngcflow.render.environment import Rendezvous
from ngcflow.schedulers.kubernetes.manifests import commands
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.schedulers.kubernetes.manifests.needs import KNATIVE_METRICS, metric_of, needs_of
from ngcflow.schedulers.kubernetes.manifests.pod import pod_spec
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.service import Service

_STARTUP_PERIOD = 2
_DEFAULT_CPU_PERCENT = 80


def checked_service(builder: ManifestBuilder) -> Service:
    plan = builder.plan
    findings = builder.findings
    service = plan.service
    assert service
    if plan.workload.time:
        findings.note("time", "time is not applied: on Kubernetes, a service runs until it is cancelled.")
    if plan.workload.retries is not None:
        findings.note("retries", "retries is not applied: Kubernetes always restarts a service.")
    if service.is_nim and all(str(mount.target) != service.server.cache for mount in plan.mounts):
        message = "serve: without a cache, the NIM downloads its model for each run."
        findings.note("serve", message, "Give serve.cache a folder on one of the site's kubernetes.volumes.")
    if service.scales:
        _check_autoscaling(plan, service, findings)
    return service


def _check_autoscaling(plan: Plan, service: Service, findings: Findings) -> None:
    metric = metric_of(plan)
    given = service.given
    if service.replicas.least == 0 and metric not in KNATIVE_METRICS:
        remedy = f"Write replicas: 1..{service.replicas.most}, or use the target knative."
        message = "only Knative scales to zero, and only on concurrency or rps."
        findings.error("serve.replicas", message, remedy)
    if given.get("metric", metric) != metric:
        message = f"only Knative scales on {given['metric']}, so {metric} is used."
        findings.note("serve.metric", message, "Name cpu or a Prometheus metric, or use the target knative.")
    elif "target" not in given and metric not in (service.server.metric, "cpu", *KNATIVE_METRICS):
        remedy = "Add serve.target, the value that one replica should have."
        findings.error("serve.metric", f"the metric {metric} has no default target.", remedy)
    for need in needs_of(plan):
        if need.field == "serve.replicas":
            findings.note(need.field, f"to autoscale, the cluster must have {need.what}.")


def serving_pod(builder: ManifestBuilder) -> Object:
    place: Rendezvous[Object] = Rendezvous(builder.plan.job_id or builder.name, "0")
    return pod_spec(
        builder, place.variables(builder.plan), commands.arguments(builder.plan, builder.findings)
    )


def probe_handler(service: Service, *, live: bool = False) -> Object:
    port = service.port.container
    if service.health == "tcp":
        return {"tcpSocket": {"port": port}}
    path = service.health
    # A path that the user chose serves for liveness too.
    if live and service.server.live and path == service.server.ready:
        path = service.server.live
    return {"httpGet": {"path": path, "port": port}}


def probes(service: Service) -> Object:
    attempts = Commented(math.ceil(service.startup / _STARTUP_PERIOD), "time to load the model")
    return {
        "startupProbe": {
            **probe_handler(service),
            "periodSeconds": _STARTUP_PERIOD,
            "timeoutSeconds": 5,
            "failureThreshold": attempts,
        },
        "readinessProbe": {**probe_handler(service), "periodSeconds": 10, "timeoutSeconds": 5},
        "livenessProbe": {
            **probe_handler(service, live=True),
            "periodSeconds": 10,
            "timeoutSeconds": 5,
            "failureThreshold": 12,
        },
    }


def target_of(builder: ManifestBuilder, service: Service) -> float | None:
    """The value of the metric that one replica should have, if that is known."""
    metric = metric_of(builder.plan)
    # The user's target does not apply if another metric had to replace the user's.
    if "target" in service.given and service.given.get("metric", metric) == metric:
        target: float = service.given["target"]
        return target
    if metric == service.server.metric:
        return service.server.target
    if metric == "cpu":
        return _DEFAULT_CPU_PERCENT
    return None


def autoscaling(builder: ManifestBuilder, service: Service) -> Object:
    """The bounds and the metric of a HorizontalPodAutoscaler."""
    metric = metric_of(builder.plan)
    target = target_of(builder, service) or 1
    source: Object
    if metric == "cpu":
        source = {"type": "Resource", "resource": {"name": "cpu", "target": _cpu_target(builder, target)}}
    else:
        source = {"type": "Pods", "pods": {"metric": {"name": metric}, "target": _average(target)}}
    return {"minReplicas": service.replicas.least, "maxReplicas": service.replicas.most, "metrics": [source]}


def _cpu_target(builder: ManifestBuilder, percent: float) -> Object:
    """Kubernetes takes a percentage only of a request. Without one, it is taken of one CPU."""
    if builder.workload.cpus:
        return {"type": "Utilization", "averageUtilization": min(max(round(percent), 1), 10**6)}
    return _average(percent / 100)


def _average(number: float) -> Object:
    thousandths = max(round(min(number, 1e15) * 1000), 1)
    quantity = f"{thousandths}m"
    if thousandths % 1000 == 0:
        quantity = str(thousandths // 1000)
    return {"type": "AverageValue", "averageValue": quantity}


def scrape_annotations(builder: ManifestBuilder, service: Service) -> Object:
    """The annotations by which Prometheus is usually told of a pod."""
    if not service.scales or metric_of(builder.plan) in ("cpu", *KNATIVE_METRICS):
        return {}
    port = service.server.metrics_port or service.port.container
    values = {"scrape": "true", "port": str(port), "path": service.server.metrics_path}
    return {f"prometheus.io/{key}": value for key, value in values.items()}
