"""What is to run next. A node has at most one job in a round, so no two of them ever share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ngcflow.bench.nodes.standings import (
    Standing,
    has_not_started,
    passed_nodes,
    run_without_a_figure,
    standings_of,
    sweep_settings,
)
from ngcflow.bench.nodes.verdicts import partners_in, partners_that_show_it_slow, standings_by_node
from ngcflow.bench.results import BenchPoint, BenchResult

# With one partner each, a slow node in every pair would look like no slow node at all.
_PARTNERS = 2
# Up to this many nodes, every pair runs.
_FEW_NODES = 4
_MOST_PARTNERS = 5


class NextRun(NamedTuple):
    settings: Mapping[str, str]
    """Its values of the sweep."""
    nodes: tuple[str, ...]


def next_round(result: BenchResult) -> list[NextRun]:
    """Empty once every node is decided, or no further run could decide it."""
    assert result.each_node
    planner = _Round(result)
    for settings in result.each_node.sweep:
        planner.add_first_runs(settings)
    if not planner.runs:
        for settings in result.each_node.sweep:
            planner.add_runs_of_suspects(settings)
    return planner.runs


class _Round:
    def __init__(self, result: BenchResult) -> None:
        assert result.each_node
        self.runs: list[NextRun] = []
        self._result = result
        self._each_node = result.each_node
        # A node that was too busy for one job is not waited for again. Of a pair, either may have been.
        busy = {point.on_nodes for point in result.points if any(map(has_not_started, point.runs))}
        usable = [
            node for node in self._each_node.nodes if not node.why_unavailable and (node.name,) not in busy
        ]
        self._places = {node.name: place for place, node in enumerate(usable)}
        self._free = set(self._places)
        by_hardware = defaultdict(list)
        for node in usable:
            by_hardware[node.hardware].append(node.name)
        self._alike = {node.name: by_hardware[node.hardware] for node in usable}

    def add_first_runs(self, settings: Mapping[str, str]) -> None:
        points = [point for point in self._result.points if sweep_settings(point) == settings]
        if self._each_node.nodes_in_a_job == 1:
            begun = {point.on_nodes for point in points}
            for name in self._places:
                if (name,) not in begun:
                    self._add(settings, [name])
        else:
            self._add_first_pairs(settings, points)
        for point in points:
            due = max(self._each_node.repeats, point.runs_due)
            if len(point.runs) < due and not run_without_a_figure(point):
                self._add(settings, point.on_nodes)

    def _add_first_pairs(self, settings: Mapping[str, str], points: Sequence[BenchPoint]) -> None:
        met = {name: {name} for name in self._places}
        for point in points:
            for name in met.keys() & point.on_nodes:
                met[name].update(point.on_nodes)
        short = {
            name
            for name, alike in self._alike.items()
            if len(met[name]) <= _PARTNERS or len(alike) <= _FEW_NODES
        }
        for name, alike in self._alike.items():
            if name in short and name in self._free:
                strangers = set(alike) - met[name]
                self._add_with_nearest(settings, name, strangers & short or strangers)

    def add_runs_of_suspects(self, settings: Mapping[str, str]) -> None:
        standings = standings_of(self._result, settings)
        passed = passed_nodes(standings)
        by_node = standings_by_node(standings)
        threshold = self._each_node.threshold
        slow = {
            name for name, own in by_node.items() if partners_that_show_it_slow(name, own, passed, threshold)
        }
        for standing in standings:
            # A pair with a node that is known to be slow can tell nothing of the other.
            if standing.needs_a_run and slow.isdisjoint(standing.point.on_nodes):
                self._add(settings, standing.point.on_nodes)
        if self._each_node.nodes_in_a_job == 1:
            return
        for name, alike in self._alike.items():
            partners = partners_in(by_node[name], name)
            own = [pair for pair in by_node[name] if slow.isdisjoint(pair.point.on_nodes)]
            if name not in passed and name not in slow and _needs_a_good_partner(own, partners, passed):
                self._add_with_nearest(settings, name, passed.intersection(alike).difference(partners))

    def _add_with_nearest(self, settings: Mapping[str, str], name: str, others: Collection[str]) -> None:
        """Neighbours in the scheduler's list are most likely on one switch."""
        place = self._places[name]
        free = sorted(self._free.intersection(others), key=self._places.__getitem__)
        if free:
            partner = min(free, key=lambda other: abs(self._places[other] - place))
            self._add(settings, sorted([name, partner], key=self._places.__getitem__))

    def _add(self, settings: Mapping[str, str], names: Sequence[str]) -> None:
        if names and self._free.issuperset(names):
            self._free.difference_update(names)
            self.runs.append(NextRun(settings, tuple(names)))


def _needs_a_good_partner(own: Sequence[Standing], partners: Sequence[str], passed: set[str]) -> bool:
    """Whether what went wrong in a node's pairs could still be the fault of its partners, or of a link."""
    if len(partners) >= _MOST_PARTNERS or any(pair.needs_a_run for pair in own):
        return False
    if any(pair.verdict == "slow" for pair in own):
        own = [pair for pair in own if pair.rate]
    has_had_a_good_one = any(passed.intersection(pair.point.on_nodes) for pair in own)
    return len(own) < _PARTNERS or not has_had_a_good_one
