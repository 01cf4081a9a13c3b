"""Judging an upgrade's result, which is looked at again after each round of runs.

Its points are in pairs: each of the workload's own, with the old image and then with the new one.
"""

from __future__ import annotations

from dataclasses import replace

from ngcflow.bench.comparison import Comparison, PointChange, compare, worst_verdict
from ngcflow.bench.results import BenchPoint, BenchResult, all_runs
from ngcflow.bench.upgrade.shortfall import shortfall

MIN_ROUNDS = 3
_OUTCOMES = {
    "same": "accepted, as a loss of {threshold} is ruled out",
    "faster": "accepted, as the new image is faster",
    "regression": "refused, as the new image is slower by more than {threshold}",
    "not-comparable": "refused, as the two images cannot be compared",
    "too-noisy": "undecided, as a loss of {threshold} is neither shown nor ruled out",
}


def risk_share(rounds: int) -> float:
    """The share of `compare`'s risk of a false verdict that the look after this many rounds may take.

    Each look is another chance to be wrong. These shares add up to 1 over all looks, however many there
    are, so a comparison may stop at any round, or go on later with a larger budget.
    """
    if rounds < MIN_ROUNDS:
        return 0
    return MIN_ROUNDS / (rounds * (rounds + 1))


def rounds_of(result: BenchResult) -> int:
    """Those in which every run has ended."""
    ended = (sum(run.measurement is not None for run in point.runs) for point in result.points)
    return min(ended, default=0)


def compare_images(result: BenchResult, threshold: float, *, force: bool = False) -> Comparison:
    rounds = rounds_of(result)
    points = [_as_one_side(point, rounds) for point in result.points]
    old = replace(result, points=tuple(points[0::2]))
    new = replace(result, points=tuple(points[1::2]))
    comparison = compare(old, new, threshold, force=force, risk_share=risk_share(rounds))
    if force:
        return comparison
    failures = {**_failures(old, "old"), **_failures(new, "new")}
    if comparison.exit_code == 0:
        failures = {**_shortfalls(old, new, len(all_runs(result))), **failures}
    changes = tuple(_with_failure(change, failures.get(change.point)) for change in comparison.points)
    return replace(comparison, verdict=worst_verdict(changes), points=changes)


def stored_comparison(result: BenchResult) -> Comparison | None:
    """None unless the result is an upgrade's."""
    if not result.upgrade_threshold or result.upgrade_threshold >= 1:
        return None
    return compare_images(result, result.upgrade_threshold)


def outcome_text(comparison: Comparison, rounds: int) -> str:
    outcome = _OUTCOMES[comparison.verdict].format(threshold=f"{comparison.threshold * 100:g}%")
    if rounds == 1:
        return f"{outcome} (1 round)"
    return f"{outcome} ({rounds} rounds)"


def _as_one_side(point: BenchPoint, rounds: int) -> BenchPoint:
    settings = {key: value for key, value in point.settings.items() if key != "image"}
    return replace(point, settings=settings, runs=point.runs[:rounds])


def _failures(side: BenchResult, which: str) -> dict[str, str]:
    """By the point's label."""
    failures = {}
    for point in side.points:
        for run in point.runs:
            if run.measurement and not run.measurement.steady:
                reason = run.measurement.reason or run.measurement.outcome
                failures[point.label or side.name] = f"a run with the {which} image gave no figure: {reason}"
    return failures


def _shortfalls(old: BenchResult, new: BenchResult, runs: int) -> dict[str, str]:
    """By the point's label."""
    reasons = {}
    for was, now in zip(old.points, new.points, strict=False):
        reason = shortfall(was, now, runs)
        if reason:
            reasons[now.label or new.name] = reason
    return reasons


def _with_failure(change: PointChange, failure: str | None) -> PointChange:
    """More rounds cannot make up for a run that failed."""
    if not failure or change.verdict == "regression":
        return change
    return replace(change, verdict="not-comparable", reason=failure)
