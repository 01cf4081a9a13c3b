"""The RDMA devices of a pod that is one of several nodes. Without them, NCCL falls back to TCP in silence."""

from __future__ import annotations

import math

from ngcflow.schedulers.kubernetes.manifests import resources, security
from ngcflow.schedulers.kubernetes.manifests.manifest import Object
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

_FIELD = "kubernetes.rdma"
_NETWORKS = "k8s.v1.cni.cncf.io/networks"


def _needs_fabric(plan: Plan) -> bool:
    return plan.workload.nodes > 1 and plan.gpus.number != 0


def limits(plan: Plan) -> dict[str, int]:
    """A pod with some of a node's GPUs takes the same share of its devices."""
    if not _needs_fabric(plan):
        return {}
    whole: dict[str, int] = plan.scheduler_settings.get("rdma", {})
    gpus = plan.gpus.number
    gpus_per_node = plan.site.settings.get("gpus_per_node")
    if not gpus or not gpus_per_node or gpus >= gpus_per_node:
        return dict(whole)
    return {resource: math.ceil(count * gpus / gpus_per_node) for resource, count in whole.items()}


def network_annotations(plan: Plan) -> Object:
    """Multus attaches one device each time that its network is named."""
    networks = plan.scheduler_settings.get("rdma_networks", {})
    names = []
    for resource, count in limits(plan).items():
        if resource in networks:
            names += [networks[resource]] * count
    if not names:
        return {}
    return {_NETWORKS: ",".join(names)}


def capabilities(plan: Plan) -> Object:
    """For the container's security context. RDMA pins memory beyond a container's usual limit."""
    if not limits(plan) or security.is_confined(plan):
        return {}
    return {"capabilities": {"add": ["IPC_LOCK"]}}


def check(plan: Plan, findings: Findings) -> None:
    settings = plan.scheduler_settings
    for resource in settings.get("rdma_networks", {}):
        if resource not in settings.get("rdma", {}):
            message = f"kubernetes.rdma_networks names {resource}, which {_FIELD} does not ask for."
            findings.error("kubernetes.rdma_networks", message, f"Give it a count in {_FIELD}.")
    if not _needs_fabric(plan):
        return
    if "rdma" not in settings and not _is_patched_in(plan):
        message = "the pods ask for no RDMA devices, so NCCL will use TCP between nodes, which is far slower."
        remedy = (
            "`ngcflow site detect` finds them, as in  kubernetes: {rdma: {rdma/ib: 8}}\n"
            "If the cluster has none, or gives them to every pod, write  kubernetes: {rdma: {}}"
        )
        findings.note(_FIELD, message, remedy)
    if limits(plan) and security.is_confined(plan):
        message = f"{_FIELD}: the level {settings['pod_security']} forbids IPC_LOCK, so it is left out."
        findings.note(_FIELD, message, "The nodes' container runtime must then have LimitMEMLOCK=infinity.")


def _is_patched_in(plan: Plan) -> bool:
    patched = resources.resources_in(plan.scheduler_settings.get("patch"))
    return any("/" in name and not name.startswith("nvidia.com/gpu") for name in patched)
