"""The verdicts on nodes, as the table and the sentences that every form of report shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from ngcflow.bench.figures import points_with_figures
from ngcflow.bench.nodes.standings import PASSING, key_of, sweep_settings
from ngcflow.bench.nodes.verdicts import WORST_FIRST, NodeComparison, NodeVerdict, badness
from ngcflow.bench.report.rows import percent, rate_text, reference_note
from ngcflow.bench.results import BenchPoint, BenchResult
from ngcflow.site.wording import counted, listed

_MOST_PASSING_ROWS = 32
_MOST_REMARKS = 8
_PHRASES = {
    "slow": "slow",
    "failed": "failed",
    "not-run": "not run",
    "not-comparable": "not comparable",
    "too-noisy": "too noisy to tell",
    "ok": "ok",
    "faster": "faster",
}


def headline(comparison: NodeComparison) -> str:
    """Such as: 8 nodes: 1 slow (n3), 7 ok."""
    parts = []
    for verdict in WORST_FIRST:
        names = [node.node for node in comparison.nodes if node.verdict == verdict]
        if names and verdict == "ok":
            parts.append(f"{len(names)} ok")
        elif names:
            parts.append(f"{len(names)} {_PHRASES[verdict]} ({listed(names)})")
    text = f"{counted(len(comparison.nodes), 'node')}: {', '.join(parts)}."
    if comparison.slow_pairs:
        text += f" Slow as a pair: {listed(pair.node for pair in comparison.slow_pairs)}."
    return text


def to_look_at(comparison: NodeComparison) -> list[NodeVerdict]:
    """Those that do not pass, the worst first. A failure at several points of the sweep stands once."""
    verdicts: dict[object, NodeVerdict] = {}
    for verdict in (*comparison.points, *comparison.slow_pairs):
        if verdict.verdict in PASSING:
            continue
        key = (verdict.node, verdict.verdict, verdict.reason, verdict.rate and verdict.point)
        if key in verdicts:
            verdict = replace(verdicts[key], point="")
        verdicts[key] = verdict
    return sorted(verdicts.values(), key=badness)


def to_list(comparison: NodeComparison) -> list[NodeVerdict]:
    """All, if they are few enough for a terminal."""
    if len(comparison.points) > _MOST_PASSING_ROWS:
        return to_look_at(comparison)
    return [*comparison.points, *comparison.slow_pairs]


def table(verdicts: Sequence[NodeVerdict], *, with_jobs: bool = False) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows, without the columns that say nothing."""
    rows = [_cells(verdict) for verdict in verdicts]
    if not rows:
        return [], []
    headings = [name for name in rows[0] if any(row[name] for row in rows)]
    if len({row["HARDWARE"] for row in rows}) == 1:
        headings = [name for name in headings if name != "HARDWARE"]
    if not with_jobs:
        headings = [name for name in headings if name != "JOB"]
    return headings, [[row[name] for name in headings] for row in rows]


def _cells(verdict: NodeVerdict) -> dict[str, str]:
    change = change_text(verdict)
    if change and verdict.error:
        change += f" ±{percent(verdict.error, 1)}"
    return {
        "NODE": verdict.node,
        "POINT": verdict.point,
        "HARDWARE": verdict.hardware,
        "STEADY": rate_text(verdict.rate),
        "MEDIAN": rate_text(verdict.median),
        "UNIT": verdict.unit or "",
        "CHANGE": change,
        "RUNS": str(verdict.runs),
        "VERDICT": verdict.verdict,
        "JOB": verdict.job or "",
    }


def change_text(verdict: NodeVerdict) -> str:
    if verdict.change is None:
        return ""
    return f"{round(verdict.change, 3) + 0:+.1%}"  # The sum turns -0.0 into 0.0.


def reasons(comparison: NodeComparison) -> list[str]:
    """Each reason once, after the nodes that it is about."""
    names = defaultdict(list)
    for verdict in to_look_at(comparison):
        if verdict.reason:
            names[verdict.reason].append(verdict.node)
    places = {node.node: place for place, node in enumerate(comparison.nodes)}
    for nodes in names.values():
        nodes.sort(key=lambda name: places.get(name, len(places)))
    return [f"{listed(nodes)}: {reason}." for reason, nodes in names.items()]


def notes(result: BenchResult, comparison: NodeComparison) -> list[str]:
    """With what the runs remarked, such as a hot GPU. Those about nodes that do not pass come first."""
    failing = {verdict.node for verdict in comparison.nodes if verdict.verdict not in PASSING}
    names = defaultdict(list)
    for point in sorted(result.points, key=lambda point: failing.isdisjoint(point.on_nodes)):
        for measurement in point.measured:
            for note in measurement.notes:
                names[note].append("+".join(point.on_nodes))
    remarks = [f"{listed(nodes)}: {note}." for note, nodes in names.items()]
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = [
            f"the runs have {len(remarks) - _MOST_REMARKS} more notes, which --json shows."
        ]
    return [*(f"{note}." for note in comparison.notes), *remarks, *_references(result)]


def _references(result: BenchResult) -> list[str]:
    """Nodes that are all slow alike pass, so their median stands beside the reference, where there is one."""
    shares = defaultdict(list)
    # Only one node's point keeps the command, by which the work may be known.
    commands = {key_of(sweep_settings(point)): point.command for point in result.points if point.command}
    points = [replace(point, command=commands.get(key_of(sweep_settings(point)))) for point in result.points]
    for point, figures in points_with_figures(replace(result, points=tuple(points))):
        if figures.of_reference:
            title = " on ".join(filter(None, [BenchPoint(sweep_settings(point)).label, figures.gpu]))
            shares[title, reference_note(figures)].append(figures.of_reference)
    return [
        f"{title}: {note}, and the median reaches {percent(median(values))} of that."
        for (title, note), values in shares.items()
    ]
