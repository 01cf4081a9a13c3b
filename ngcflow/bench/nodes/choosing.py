"""The nodes that are to be tested, as doctor chooses them, together with those that can take no job."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ngcflow.bench.results import BenchNode
from ngcflow.errors import fault
from ngcflow.schedulers.common.cluster import MIG_PROFILE, Cluster, Node, model_in
from ngcflow.site.doctor.node_choice import SEE_THE_NODES, WantedNodes, choose_nodes
from ngcflow.site.wording import listed
from ngcflow.tools import DEFAULT_TIMEOUT
from ngcflow.workload.plan import Plan


def cluster_of(plan: Plan) -> Cluster:
    return plan.scheduler.inspector.cluster(DEFAULT_TIMEOUT, plan.blocks.get(plan.scheduler.name, {}))


def nodes_to_test(wanted: WantedNodes, plan: Plan, cluster: Cluster) -> tuple[BenchNode, ...]:
    shown = {node.name: node for node in cluster.nodes_if_shown()}
    if wanted.names:
        return _named(wanted.names, shown)
    chosen = choose_nodes(wanted, plan, cluster)
    if chosen.failures:
        raise fault(f"{chosen.failures[0].summary}.", chosen.failures[0].remedy)
    if wanted.number:
        return tuple(_described(shown[name]) for name in chosen.names)
    eligible = plan.scheduler.inspector.eligible_nodes(cluster, plan)
    model = model_in(plan.gpus.model or "")
    suited = [node for node in eligible if not model or node.model in (None, model)]
    if not suited:
        raise fault(f"none of the nodes has {model} GPUs.", SEE_THE_NODES)
    return tuple(map(_described, suited))


def _named(names: Sequence[str], shown: Mapping[str, Node]) -> tuple[BenchNode, ...]:
    if not shown:  # Where the nodes are hidden, any name may be right.
        return tuple(map(BenchNode, names))
    unknown = [name for name in names if name not in shown]
    if unknown:
        raise fault(f"the cluster has no node {listed(unknown)}.", SEE_THE_NODES)
    return tuple(_described(shown[name]) for name in names)


def as_they_are_now(nodes: Sequence[BenchNode], plan: Plan, cluster: Cluster) -> tuple[BenchNode, ...]:
    """A node may be drained, or come back, while the others run."""
    if not cluster.nodes_if_shown():
        return tuple(nodes)
    shown = [*cluster.nodes_if_shown(), *plan.scheduler.inspector.eligible_nodes(cluster, plan)]
    by_name = {node.name: node for node in shown}
    current = []
    for node in nodes:
        now = by_name.get(node.name)
        if now is None:
            current.append(replace(node, why_unavailable="unknown to the scheduler"))
        elif node.why_unavailable:  # While it was out of use, it may not have shown its GPUs.
            current.append(_described(now))
        else:
            current.append(replace(node, why_unavailable=now.why_unavailable))
    return tuple(current)


def _described(node: Node) -> BenchNode:
    kinds = [f"{count} x {kind or node.model or 'GPU'}" for kind, count in sorted(node.gpus.items())]
    if not kinds and node.cpus:
        kinds = [f"{node.cpus} CPUs"]
    whole_gpus = node.total
    if any(MIG_PROFILE.search(kind) for kind in node.gpus):
        whole_gpus = 0
    return BenchNode(node.name, ", ".join(kinds), whole_gpus, node.why_unavailable)
