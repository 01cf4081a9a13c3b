"""Steering a pod to nodes that have its GPUs."""

from __future__ import annotations

from ngcflow.render.kubernetes.manifest import Object, without_empty
from ngcflow.workload.checks import site_has_model
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

RESOURCE = "nvidia.com/gpu"

# The label holds the driver's name for the card, with dashes for spaces.
_PRODUCTS = {
    "t4": "Tesla-T4",
    "v100": "Tesla-V100-SXM2-16GB Tesla-V100-SXM2-32GB Tesla-V100-SXM3-32GB "
    "Tesla-V100-PCIE-16GB Tesla-V100-PCIE-32GB",
    "a100": "NVIDIA-A100-SXM4-40GB NVIDIA-A100-SXM4-80GB NVIDIA-A100-PCIE-40GB NVIDIA-A100-80GB-PCIe",
    "h100": "NVIDIA-H100-80GB-HBM3 NVIDIA-H100-PCIe NVIDIA-H100-NVL",
    "h200": "NVIDIA-H200 NVIDIA-H200-NVL",
    **{
        model.lower(): f"NVIDIA-{model}"
        for model in ("A10", "A10G", "A30", "A40", "L4", "L40", "L40S", "B200")
    },
}


def placement(plan: Plan, findings: Findings) -> Object:
    """The fields of a pod's spec that let it onto GPU nodes of the right model."""
    if not plan.gpus.number:
        return {}
    affinity = None
    if products := _products(plan, findings):
        term = {"matchExpressions": [{"key": f"{RESOURCE}.product", "operator": "In", "values": products}]}
        affinity = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        }
    toleration = {"key": RESOURCE, "operator": "Exists", "effect": "NoSchedule"}
    return without_empty(affinity=affinity, tolerations=[toleration])


def _products(plan: Plan, findings: Findings) -> list[str]:
    model = plan.gpus.model
    if not model:
        return []
    if products := plan.blocks["kubernetes"].get("gpu_products", {}).get(model.lower()):
        return list(products)
    if model.startswith(("NVIDIA-", "Tesla-")):
        return [model]
    if site_has_model(plan, findings):
        return []
    if model.lower() not in _PRODUCTS:
        remedy = (
            f"Find the label with:  kubectl get nodes -L {RESOURCE}.product\n"
            f"Then add to the site:  kubernetes: {{gpu_products: {{{model}: LABEL}}}}"
        )
        findings.error("gpus", f"it is not known how this cluster labels nodes with {model}.", remedy)
    return _PRODUCTS.get(model.lower(), "").split()
