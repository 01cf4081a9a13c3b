"""Steering a pod to nodes that have its GPUs, and that let it in."""

from __future__ import annotations

from ngcflow.schedulers.kubernetes.fields import Toleration
from ngcflow.schedulers.kubernetes.kind import kind_of, pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests import claims, hosts
from ngcflow.schedulers.kubernetes.manifests.manifest import Object, without_empty
from ngcflow.schedulers.kubernetes.manifests.scheduling import pool_terms
from ngcflow.workload.checks import site_has_model
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

GPU = "nvidia.com/gpu"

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
        for model in ("A10", "A10G", "A30", "A40", "L4", "L40", "L40S", "B200", "GB200", "GB300")
    },
}
_SLICEABLE = ("a30", "a100", "h100", "h200", "b200")


def _has_own_resource(plan: Plan) -> bool:
    """Whether the job asks for slices that the device plugin offers under their profile's name."""
    return bool(plan.gpus.slice) and plan.scheduler_settings.get("mig_strategy") != "single"


def limits(plan: Plan) -> Object:
    """A share is asked for in an annotation, and may not come with a limit."""
    if not plan.gpus.number or plan.gpus.is_share or claims.claims_gpus(plan):
        return {}
    if _has_own_resource(plan):
        return {f"nvidia.com/mig-{plan.gpus.slice}".replace("+", "."): plan.gpus.number}
    return {GPU: plan.gpus.number}


def placement(plan: Plan, findings: Findings) -> Object:
    """The fields of a pod's spec that let it onto the right nodes."""
    selector = dict(plan.scheduler_settings.get("node_selector", {}))
    expressions = hosts.expressions(plan, findings)
    products = _product_labels(plan, findings)
    if products:
        expressions.append({"key": f"{GPU}.product", "operator": "In", "values": products})
    # Run:ai sets Knative up to allow affinity, but not a node selector.
    if kind_of(plan) == "knative":
        for key, value in selector.items():
            expressions.append({"key": key, "operator": "In", "values": [value]})
        selector = {}
    return without_empty(
        nodeSelector=selector, affinity=_affinity(plan, expressions), tolerations=_tolerations(plan)
    )


def _affinity(plan: Plan, expressions: list[Object]) -> Object:
    """A node must match all the expressions, and be in one of the job's pools if it has any."""
    terms = [[pool, *expressions] for pool in pool_terms(plan)]
    if not terms and expressions:
        terms = [expressions]
    if not terms:
        return {}
    required = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def _tolerations(plan: Plan) -> list[Object]:
    tolerations = list(plan.scheduler_settings.get("tolerations", ()))
    # By default Knative refuses any toleration. Under Run:ai or KAI, or if the user gives one, it is set up.
    are_allowed = kind_of(plan) != "knative" or pod_scheduler_of(plan) or tolerations
    if plan.gpus.number and are_allowed:
        tolerations.insert(0, Toleration(GPU, effect="NoSchedule"))
    objects = []
    for key, value, effect in dict.fromkeys(tolerations):
        operator = "Exists" if value is None else "Equal"
        objects.append(without_empty(key=key, operator=operator, value=value, effect=effect))
    return objects


def _product_labels(plan: Plan, findings: Findings) -> list[str]:
    """With the single strategy a slice passes for a GPU, and only the node's label tells its profile."""
    products = _products(plan, findings)
    if not plan.gpus.slice or _has_own_resource(plan):
        return products
    if not products:
        for names in plan.scheduler_settings.get("gpu_products", {}).values():
            products += names
        for model in _SLICEABLE:
            products += _PRODUCTS[model].split()
    profile = plan.gpus.slice.replace("+", ".")
    return [f"{name}-MIG-{profile}" for name in dict.fromkeys(products)]


def _products(plan: Plan, findings: Findings) -> list[str]:
    model = plan.gpus.model
    if not model:
        return []
    products = plan.scheduler_settings.get("gpu_products", {}).get(model.lower())
    if products:
        return list(products)
    if model.startswith(("NVIDIA-", "Tesla-")):
        return [model]
    if site_has_model(plan, findings):
        return []
    if model.lower() not in _PRODUCTS:
        remedy = (
            f"Find the label with:  kubectl get nodes -L {GPU}.product\n"
            f"Then add to the site:  kubernetes: {{gpu_products: {{{model}: LABEL}}}}"
        )
        findings.error("gpus", f"the node label for the GPU model {model} is not known.", remedy)
    return _PRODUCTS.get(model.lower(), "").split()
