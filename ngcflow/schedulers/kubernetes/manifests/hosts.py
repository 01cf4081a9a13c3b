"""`kubernetes.hosts`: holding a job's pods to named nodes, one pod on each."""

from __future__ import annotations

from ngcflow.schedulers.kubernetes.manifests.manifest import Object
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

HOSTNAME_LABEL = "kubernetes.io/hostname"
_NOT_A_LAUNCHER = {"key": "training.kubeflow.org/job-role", "operator": "NotIn", "values": ["launcher"]}


def expressions(plan: Plan, findings: Findings) -> list[Object]:
    """For the pods' node affinity."""
    hosts = plan.scheduler_settings.get("hosts")
    if not hosts:
        return []
    if len(set(hosts)) < plan.workload.nodes:
        message = f"kubernetes.hosts names {len(set(hosts))}, and the job has nodes: {plan.workload.nodes}."
        findings.error("kubernetes.hosts", message, "Name one host for each node.")
    return [{"key": HOSTNAME_LABEL, "operator": "In", "values": list(hosts)}]


def anti_affinity(plan: Plan, selector: Object) -> Object:
    if not plan.scheduler_settings.get("hosts") or plan.workload.nodes == 1:
        return {}
    pods: Object = {"matchLabels": selector}
    if plan.scheduler_settings.get("master", True):  # An MPIJob's launcher then sits beside a worker.
        pods["matchExpressions"] = [_NOT_A_LAUNCHER]
    term = {"labelSelector": pods, "topologyKey": HOSTNAME_LABEL}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
