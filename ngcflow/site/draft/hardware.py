"""The fields that describe a set of nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from ngcflow.schedulers.common.cluster import Node, common_value, with_gpus
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.wording import counted, listed

_EXAMPLES: dict[str, object] = {"gpu": "H100", "gpus_per_node": 8, "driver": "535.161.08", "arch": "amd64"}


def fields_of(nodes: Sequence[Node]) -> dict[str, object]:
    """A limit is the largest node's, and a fact is kept only if it holds for every node with GPUs."""
    gpu_nodes = with_gpus(nodes)
    fields = {
        "gpu": common_value(node.model for node in gpu_nodes),
        "gpus_per_node": max((node.total for node in gpu_nodes), default=None),
        "driver": common_value(node.driver for node in gpu_nodes),
        # A node that has never come up has no architecture.
        "arch": common_value(node.arch for node in gpu_nodes or nodes if node.arch),
    }
    return {name: value for name, value in fields.items() if value is not None}


def draft_hardware(draft: SiteDraft, nodes: Sequence[Node], why_unknown: str = "") -> None:
    """Describe a site that has no partitions."""
    fields = fields_of(nodes)
    for name, value in fields.items():
        draft.set(name, value)
    mark_missing(draft, fields, nodes, why_unknown)


def mark_missing(
    draft: SiteDraft, known: Mapping[str, object], nodes: Sequence[Node], why_unknown: str = ""
) -> None:
    gpu_nodes = with_gpus(nodes)
    seen = {
        "gpu": {node.model for node in gpu_nodes if node.model},
        "driver": {node.driver for node in gpu_nodes if node.driver},
        "arch": {node.arch for node in gpu_nodes if node.arch},
    }
    for name, example in _EXAMPLES.items():
        if name not in known:
            draft.mark_unknown(name, example, _why_missing(name, seen.get(name, set()), why_unknown))


def _why_missing(name: str, seen: set[str], why_unknown: str) -> str:
    if len(seen) > 1:
        return f"the nodes differ ({listed(sorted(seen))})"
    if why_unknown:
        return why_unknown
    if name in ("gpu", "driver"):
        return "`ngcflow doctor --on-node` finds it"
    return "the scheduler does not report it"


def word_for(model: str) -> str:
    """Spell a model as a workload's `gpus` does."""
    return model.lower().replace(" ", "-")


def summary_of(nodes: Sequence[Node]) -> str:
    """Count the nodes by their GPUs, as in "2 nodes with 8 H100"."""
    if not nodes:
        return "no node that you are shown"
    groups = Counter(map(_gpus_of, nodes)).most_common()
    return listed((f"{counted(count, 'node')} with {gpus}" for gpus, count in groups), 5)


def _gpus_of(node: Node) -> str:
    if not node.gpus:
        return "no GPU"
    return " and ".join(f"{count} {kind or node.model or 'GPUs'}" for kind, count in node.gpus.items())
