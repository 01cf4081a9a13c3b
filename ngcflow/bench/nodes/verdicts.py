"""The verdict on each node. It follows from the stored result alone, so a later report gives the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ngcflow.bench.nodes.age import notes_on_old_figures
from ngcflow.bench.nodes.standings import (
    PASSING,
    Standing,
    passed_nodes,
    run_without_a_figure,
    standings_of,
)
from ngcflow.bench.results import BenchNode, BenchPoint, BenchResult, EachNode
from ngcflow.errors import fault
from ngcflow.site.wording import listed

WORST_FIRST = ("slow", "failed", "not-run", "not-comparable", "too-noisy", "ok", "faster")
# A pair that goes well speaks for both of its nodes, and one that does not may be the partner's fault.
_MOST_TELLING_FIRST = ("faster", "ok", "too-noisy", "not-comparable", "slow", "failed", "not-run")


@dataclass(frozen=True)
class NodeVerdict:
    """How one node stands to the median of those with the same hardware."""

    node: str
    verdict: str
    """`slow`, `failed`, `not-run`, `not-comparable`, `too-noisy`, `ok` or `faster`."""
    point: str = ""
    """The values of the sweep that it is about."""
    hardware: str = ""
    rate: float | None = None
    """The geometric mean of its runs; with pairs, of those of its best pair."""
    median: float | None = None
    unit: str | None = None
    change: float | None = None
    """As a share of the median; below 0 is slower."""
    error: float | None = None
    """The standard error of `change`."""
    runs: int = 0
    """Those that gave a figure, in all of its pairs."""
    reason: str | None = None
    job: str | None = None
    """The one whose log is worth reading."""


@dataclass(frozen=True)
class NodeComparison:
    """How the nodes of a result stand to each other."""

    verdict: str
    """The worst of the nodes' and the pairs'."""
    threshold: float
    nodes: tuple[NodeVerdict, ...]
    """For each node, its worst point."""
    points: tuple[NodeVerdict, ...]
    """For each node and each point of the sweep."""
    slow_pairs: tuple[NodeVerdict, ...] = ()
    """Those that no slow node explains. `node` is both names, joined by +."""
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        if self.verdict in PASSING:
            return 0
        if self.verdict == "slow":
            return 1
        return 4


def judge_nodes(result: BenchResult) -> NodeComparison:
    each_node = result.each_node
    if not each_node:
        raise fault(f"{result.name} did not run on each node.", "Run it with --each-node.")
    by_node = defaultdict(list)
    slow_pairs = []
    for settings in each_node.sweep:
        label = BenchPoint(settings).label
        standings = standings_of(result, settings)
        verdicts = _verdicts(each_node, standings)
        for verdict in verdicts:
            by_node[verdict.node].append(replace(verdict, point=label))
        slow_pairs += [replace(pair, point=label) for pair in _unexplained_pairs(standings, verdicts)]

    nodes = tuple(min(verdicts, key=badness) for verdicts in by_node.values())
    found = {verdict.verdict for verdict in (*nodes, *slow_pairs)}
    notes = _notes_on_unused_gpus(result, each_node.nodes)
    notes += _notes_on_mixed_hardware(nodes)
    notes += notes_on_old_figures(result, each_node.finished)
    if not each_node.finished:
        found.add("not-run")
        notes.append("it is not finished, and the same command resumes it")
    points = tuple(verdict for verdicts in by_node.values() for verdict in verdicts)
    worst = min(found, key=WORST_FIRST.index)
    return NodeComparison(worst, each_node.threshold, nodes, points, tuple(slow_pairs), tuple(notes))


def badness(verdict: NodeVerdict) -> tuple[int, float]:
    """A key that sorts the worst first."""
    return WORST_FIRST.index(verdict.verdict), verdict.change or 0


def standings_by_node(standings: Sequence[Standing]) -> Mapping[str, list[Standing]]:
    by_node = defaultdict(list)
    for standing in standings:
        for name in standing.point.on_nodes:
            by_node[name].append(standing)
    return by_node


def partners_in(standings: Sequence[Standing], name: str) -> list[str]:
    return [other for standing in standings for other in standing.point.on_nodes if other != name]


def _verdicts(each_node: EachNode, standings: Sequence[Standing]) -> list[NodeVerdict]:
    by_node = standings_by_node(standings)
    passed = passed_nodes(standings)
    verdicts = []
    for node in each_node.nodes:
        own = by_node[node.name]
        if not any(standing.point.runs for standing in own):
            verdicts.append(_without_a_job(node, each_node))
            continue
        verdict = _as_verdict(node.name, own[0])
        if each_node.nodes_in_a_job > 1:
            verdict = _from_its_pairs(node.name, own, passed, each_node.threshold)
        verdict = replace(verdict, hardware=verdict.hardware or node.hardware)
        if node.why_unavailable and verdict.verdict in PASSING:
            verdict = replace(
                verdict, verdict="failed", reason=f"it has since gone out of use ({node.why_unavailable})"
            )
        verdicts.append(verdict)
    return verdicts


def _without_a_job(node: BenchNode, each_node: EachNode) -> NodeVerdict:
    reason = "it got no job"
    if node.why_unavailable:
        reason = f"out of use ({node.why_unavailable})"
    elif each_node.nodes_in_a_job > 1 and each_node.finished:
        reason = "no other node with the same hardware could be its partner"
    return NodeVerdict(node.name, "not-run", hardware=node.hardware, reason=reason)


def _as_verdict(name: str, standing: Standing) -> NodeVerdict:
    point = standing.point
    jobs = [run.job for run in (*point.runs, run_without_a_figure(point)) if run and run.job]
    return NodeVerdict(
        name,
        standing.verdict,
        hardware=standing.hardware,
        rate=standing.rate,
        median=standing.median,
        unit=next((run.unit for run in point.measured), None),
        change=standing.change,
        error=standing.error,
        runs=len(point.measured),
        reason=standing.reason,
        job=next(reversed(jobs), None),
    )


def _from_its_pairs(name: str, own: Sequence[Standing], passed: set[str], threshold: float) -> NodeVerdict:
    with_good_nodes = [pair for pair in own if passed.intersection(pair.point.on_nodes)]
    best = min(
        with_good_nodes or own, key=lambda pair: (_MOST_TELLING_FIRST.index(pair.verdict), -(pair.rate or 0))
    )
    verdict = replace(_as_verdict(name, best), runs=sum(len(pair.point.measured) for pair in own))
    if name in passed:
        return _unless_a_pair_failed(verdict, own, passed)

    witnesses = partners_that_show_it_slow(name, own, passed, threshold)
    if witnesses:
        return replace(verdict, verdict="slow", reason=f"it is slow with {_and(sorted(witnesses))}")
    alike = _and(partners_in([pair for pair in own if pair.verdict == best.verdict], name))
    if best.verdict == "slow":
        reason = f"it is slow with {alike}, and no other pair shows which of them is at fault"
        return replace(verdict, verdict="not-comparable", reason=reason)
    return replace(verdict, reason=f"with {alike}, {verdict.reason}")


def partners_that_show_it_slow(
    name: str, own: Sequence[Standing], passed: set[str], threshold: float
) -> list[str]:
    """None, or at least two: with one partner, it could as well be the link between them."""
    below = [pair for pair in own if pair.change and pair.change < -threshold]
    slow_with = partners_in([pair for pair in own if pair.verdict == "slow"], name)
    if name in passed or len(below) < 2 or passed.isdisjoint(slow_with):
        return []
    return partners_in(below, name)


def _unless_a_pair_failed(verdict: NodeVerdict, own: Sequence[Standing], passed: set[str]) -> NodeVerdict:
    """A failure that no partner is blamed for must not go unseen."""
    for pair in own:
        if pair.verdict == "failed" and passed.issuperset(pair.point.on_nodes):
            partner = _and(partners_in([pair], verdict.node))
            reason = f"it ran with others, but with {partner}, {pair.reason}"
            return replace(verdict, verdict="failed", reason=reason, job=_as_verdict("", pair).job)
    return verdict


def _unexplained_pairs(standings: Sequence[Standing], verdicts: Sequence[NodeVerdict]) -> list[NodeVerdict]:
    slow = {verdict.node for verdict in verdicts if verdict.verdict == "slow"}
    passed = passed_nodes(standings)
    pairs = []
    for standing in standings:
        names = standing.point.on_nodes
        if standing.verdict != "slow" or len(names) == 1 or slow.intersection(names):
            continue
        reason = "no other pair shows which of the two is at fault"
        if passed.issuperset(names):
            reason = "each is fast with another node, so look at the network between them"
        pairs.append(replace(_as_verdict("+".join(names), standing), reason=reason))
    return pairs


def _notes_on_unused_gpus(result: BenchResult, nodes: Sequence[BenchNode]) -> list[str]:
    most_used: dict[str, int] = defaultdict(int)
    for point in result.points:
        for name in point.on_nodes:
            most_used[name] = max(most_used[name], (point.gpus or 0) // len(point.on_nodes))
    for node in nodes:
        used = most_used[node.name]
        if 0 < used < node.gpus:
            return [
                f"the jobs took {used} of a node's {node.gpus} GPUs, so the others are not tested, "
                f"and other jobs may have shared the node. To take them all, add --gpus {node.gpus}"
            ]
    return []


def _notes_on_mixed_hardware(nodes: Sequence[NodeVerdict]) -> list[str]:
    """Two nodes that have each lost a GPU pass each other, and a long table leaves their rows out."""
    names = defaultdict(list)
    for node in nodes:
        if node.rate:
            names[node.hardware].append(node.node)
    if len(names) < 2:
        return []
    groups = [f"{hardware} ({listed(alike)})" for hardware, alike in names.items()]
    return [f"each node is compared only with those of the same hardware: {'; '.join(groups)}"]


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
