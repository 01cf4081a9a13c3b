"""doctor's checks of the nodes: their state, the GPUs that they advertise, and their taints."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ngcflow.errors import Unreachable
from ngcflow.schedulers.common.cluster import Node
from ngcflow.schedulers.kubernetes import devices
from ngcflow.schedulers.kubernetes.cluster import (
    GPU,
    PRODUCT_LABEL,
    Kubernetes,
    Object,
    at,
    barring_taints,
    labels_of,
    node_of,
)
from ngcflow.site.doctor.checks.nodes import check_availability, check_nodes_against_site
from ngcflow.site.doctor.verdicts import CheckVerdict, Verdicts, failed, passed, skipped, warned
from ngcflow.site.wording import listed
from ngcflow.workload.plan import Plan

_READ_PLUGIN_LOG = (
    "Read the device plugin's log:  kubectl logs -n gpu-operator -l app=nvidia-device-plugin-daemonset"
)
# Kubernetes itself sets these on a node that is cordoned, not ready or short of something.
_TAINT_OF_A_FAULT = re.compile(r"node\.kubernetes\.io/")
_LABELS_OF_A_GPU = {f"{GPU}.present", PRODUCT_LABEL, "feature.node.kubernetes.io/pci-10de.present"}


def check_nodes(cluster: Kubernetes, plan: Plan) -> dict[str, Verdicts]:
    try:
        items = cluster.items("nodes")
    except Unreachable as error:
        return {"nodes": [skipped(error.problems[0].message.rstrip("."), "Try one with --on-node.")]}
    if items:
        availability = check_availability(cluster.nodes())
    else:
        availability = [failed("there is none", "Add one, or choose another context.")]
    return {"nodes": availability, "gpus": _check_gpus(cluster, items, plan), "mig": _check_mig(items)}


def nodes_for(items: Sequence[Object], plan: Plan) -> list[Node]:
    """List the nodes that let the site's pods in, and those that would but for a fault."""
    selector = plan.blocks["kubernetes"].get("node_selector", {})
    needs_gpus = plan.gpus.number != 0 and any(node_of(item).gpus for item in items)
    nodes = []
    for item in items:
        node = node_of(item)
        faults = sorted(_untolerated_taints(item, plan))
        if not selector.items() <= labels_of(item).items() or not all(map(_TAINT_OF_A_FAULT.match, faults)):
            continue
        why = node.why_unavailable
        if faults:
            why = why or f"tainted with {faults[0]}"
        if needs_gpus and not node.gpus:
            if not _LABELS_OF_A_GPU.intersection(labels_of(item)):
                continue
            why = why or "it advertises no GPU"
        nodes.append(node._replace(why_unavailable=why))
    return nodes


def _check_gpus(cluster: Kubernetes, items: Sequence[Object], plan: Plan) -> Verdicts:
    if plan.gpus.number == 0:
        yield skipped("the site asks for no GPU")
        return
    advertising = []
    not_advertising = []
    for item in items:
        if node_of(item).gpus:
            advertising.append(item)
        elif _LABELS_OF_A_GPU.intersection(labels_of(item)):
            not_advertising.append(item)
    if not advertising:
        yield _without_advertised_gpus(cluster, items, has_gpus=bool(not_advertising))
        return

    if not_advertising:
        yield warned(f"these have GPUs and advertise none: {_names(not_advertising)}", _READ_PLUGIN_LOG)
    unhealthy = [item for item in advertising if _holds_back_gpus(item)]
    if unhealthy:
        yield warned(f"the device plugin holds back unhealthy GPUs on {_names(unhealthy)}", _READ_PLUGIN_LOG)
    yield from _check_taints(advertising, plan)
    yield from check_nodes_against_site(plan, [node_of(item) for item in advertising])


def _without_advertised_gpus(cluster: Kubernetes, items: Sequence[Object], *, has_gpus: bool) -> CheckVerdict:
    classes = cluster.items_if_shown(devices.DEVICE_CLASSES)
    if devices.serves_gpus(classes) or devices.class_to_claim(items, classes):
        return passed("the GPUs are offered through DRA")
    remedy = _READ_PLUGIN_LOG if has_gpus else "Install NVIDIA's GPU Operator, or its device plugin."
    return failed(f"no node advertises {GPU}", remedy)


def _names(items: Sequence[Object]) -> str:
    return listed(item["metadata"]["name"] for item in items)


def _holds_back_gpus(item: Object) -> bool:
    return at(item, "status", "capacity").get(GPU) != at(item, "status", "allocatable").get(GPU)


def _check_taints(items: Sequence[Object], plan: Plan) -> Verdicts:
    taints = [_untolerated_taints(item, plan) for item in items if not node_of(item).why_unavailable]
    if taints and all(taints):
        summary = f"every GPU node has a taint that keeps jobs away: {listed(sorted(set.union(*taints)))}"
        yield failed(summary, "If the nodes are meant for you, list it in the site's kubernetes.tolerations.")


def _untolerated_taints(item: Object, plan: Plan) -> set[str]:
    settings = plan.blocks["kubernetes"]
    tolerated = {key for key, _, _ in settings.get("tolerations", ())}
    for toleration in at(settings, "patch", "spec", "template", "spec").get("tolerations") or ():
        if isinstance(toleration, dict):
            tolerated.add(toleration.get("key"))
    if None in tolerated:  # A toleration without a key is for every taint.
        return set()
    return set(barring_taints(item)) - tolerated


def _check_mig(items: Sequence[Object]) -> Verdicts:
    unsettled = []
    for item in items:
        state = labels_of(item).get("nvidia.com/mig.config.state")
        if state not in (None, "success"):
            unsettled.append(f"{item['metadata']['name']} ({state})")
    slices = {kind for item in items for kind in node_of(item).gpus if kind.startswith("mig-")}
    if unsettled:
        summary = f"MIG is not yet as configured on {listed(unsettled)}"
        yield warned(summary, "Read the log of nvidia-mig-manager there.")
    elif slices:
        yield passed(f"the nodes advertise {listed(sorted(slices))}")
