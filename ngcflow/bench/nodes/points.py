"""The points of a result, each of which is one point of the sweep on one node or pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ngcflow.bench.nodes.rounds import NextRun
from ngcflow.bench.nodes.standings import NODE_SETTING, key_of, sweep_settings
from ngcflow.bench.results import BenchPoint, BenchResult, BenchRun


def with_round(
    result: BenchResult, runs: Sequence[NextRun], point_for: Callable[[NextRun], BenchPoint]
) -> BenchResult:
    """With these runs still to be launched. `point_for` describes one that is new, but for its nodes."""
    points = {(key_of(sweep_settings(point)), point.on_nodes): point for point in result.points}
    with_command = {key for (key, _), point in points.items() if point.command}
    for run in runs:
        key = key_of(run.settings)
        point = points.get((key, run.nodes))
        if point is None:
            settings = {**run.settings, NODE_SETTING: "+".join(run.nodes)}
            point = replace(point_for(run), settings=settings, on_nodes=run.nodes, runs=())
            if key in with_command:  # It may be a whole script, and the file is written after each run.
                point = replace(point, command=None)
            with_command.add(key)
        points[key, run.nodes] = replace(point, runs=(*point.runs, BenchRun()))
    return replace(result, points=tuple(points.values()))


def with_each_run(result: BenchResult, change: Callable[[BenchRun, BenchPoint], BenchRun]) -> BenchResult:
    points = [replace(point, runs=tuple(change(run, point) for run in point.runs)) for point in result.points]
    return replace(result, points=tuple(points))


def without_unlaunched_runs(result: BenchResult) -> BenchResult:
    """They are planned anew, as the nodes may have changed, and no two may be on one node."""
    points = []
    for point in result.points:
        runs = tuple(run for run in point.runs if run.job or run.measurement)
        # A single node that has no point gets a new one, but the rounds may never come back to a pair.
        if runs or len(point.on_nodes) > 1:
            points.append(replace(point, runs=runs, runs_due=max(point.runs_due, len(point.runs))))
    return replace(result, points=tuple(points))
