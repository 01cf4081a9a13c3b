"""The nodes at a glance: a tile for each, in the scheduler's order, so that a slow rack shows as a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ngcflow.bench.nodes.standings import PASSING
from ngcflow.bench.nodes.verdicts import WORST_FIRST, NodeComparison, NodeVerdict
from ngcflow.bench.report.node_rows import change_text, headline
from ngcflow.bench.report.plots import Curve, html_text, plot

_MOST_NAMED_TILES = 64
_FEWEST_PLOTTED = 5
_MOST_PLOTS = 24
# A small tile has no room for words, and colour alone is lost on many readers.
_SIGNS = {"slow": "▼", "failed": "✕", "not-run": "–", "not-comparable": "≠", "too-noisy": "?", "faster": "▲"}  # noqa: RUF001


def node_map(comparison: NodeComparison) -> str:
    parts = [f'<p class="headline {comparison.verdict}">{html_text(headline(comparison))}</p>']
    by_hardware = defaultdict(list)
    for node in comparison.nodes:
        by_hardware[node.hardware].append(node)
    is_small = len(comparison.nodes) > _MOST_NAMED_TILES
    for hardware, nodes in by_hardware.items():
        tiles = "".join(map(_small_tile if is_small else _tile, nodes))
        parts.append(
            f'<figure><figcaption>{html_text(hardware)}</figcaption><div class="tiles">{tiles}</div></figure>'
        )
    keys = [f"A node is slow if it is over {comparison.threshold * 100:g}% under the median, beyond noise."]
    if is_small:
        found = {node.verdict for node in comparison.nodes}
        keys += [
            f'<span class="tile small {verdict}">{_SIGNS.get(verdict, "")}</span> {verdict}'
            for verdict in WORST_FIRST
            if verdict in found
        ]
    parts.append(f'<p class="keys">{" ".join(keys)}</p>')
    return "\n".join(parts)


def _tile(node: NodeVerdict) -> str:
    words = change_text(node)
    if node.verdict != "ok":
        words = f"{node.verdict} {words}"
    return (
        f'<span class="tile {node.verdict}" title="{_description(node)}">'
        f"<b>{html_text(node.node)}</b>{words}</span>"
    )


def _small_tile(node: NodeVerdict) -> str:
    sign = _SIGNS.get(node.verdict, "")
    return f'<span class="tile small {node.verdict}" title="{_description(node)}">{sign}</span>'


def _description(node: NodeVerdict) -> str:
    words = [f"{node.node}:", node.verdict, change_text(node), node.point]
    return html_text(" ".join(filter(None, words)))


def rank_plots(comparison: NodeComparison) -> list[str]:
    """For each point of the sweep and each hardware, the nodes from the slowest to the fastest."""
    groups = defaultdict(list)
    for node in comparison.points:
        if node.rate and node.median:
            groups[node.point, node.hardware, node.unit].append(node)
    plotted = [nodes for nodes in groups.values() if len(nodes) >= _FEWEST_PLOTTED]
    return [_rank_plot(nodes, comparison.threshold) for nodes in plotted[:_MOST_PLOTS]]


def _rank_plot(nodes: Sequence[NodeVerdict], threshold: float) -> str:
    ranked = list(enumerate(sorted(nodes, key=lambda node: node.rate or 0), 1))
    first = nodes[0]
    limit = (first.median or 0) * (1 - threshold)
    curves = [
        Curve("nodes", [(rank, node.rate or 0) for rank, node in ranked]),
        Curve(f"{threshold * 100:g}% under the median", [(1, limit), (len(nodes), limit)], "guide"),
    ]
    failing = [(rank, node.rate or 0) for rank, node in ranked if node.verdict not in PASSING]
    if failing:
        curves.append(Curve("not passed", failing, "aside"))
    title = ", ".join(filter(None, [first.point, first.hardware])) or "All nodes"
    return plot(title, curves, "nodes, from the slowest", first.unit or "")
