"""Whether a new result is slower than its base, beyond what noise explains."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ngcflow.bench import comparability, latency, student
from ngcflow.bench.figures import PointFigures, points_with_figures
from ngcflow.bench.pairing import pairs_of
from ngcflow.bench.results import BenchResult

DEFAULT_THRESHOLD = 0.05
FALSE_ALARMS = 0.025
"""The chance that noise alone gives a regression, in all points together."""
CONFIDENCE = 0.9
"""How sure it must be that a point lost less than the threshold, to pass."""
_MIN_NOISE = 0.001
# These stand in where neither side has repeats.
_ASSUMED_NOISE = 0.01
_ASSUMED_LATENCY_NOISE = 0.02
_ASSUMED_FREEDOM = 30
_WORST_FIRST = ("regression", "not-comparable", "too-noisy", "same", "faster")
_MAX_NAMED = 5
EXIT_CODES = {"regression": 1, "not-comparable": 4, "too-noisy": 4}


@dataclass(frozen=True)
class PointChange:
    """How one point of a new result stands to its base."""

    point: str
    verdict: str
    """`regression`, `not-comparable`, `too-noisy`, `same` or `faster`."""
    base: float | None = None
    new: float | None = None
    unit: str | None = None
    change: float | None = None
    """As a share of the base; below 0 is slower, but for a latency."""
    error: float | None = None
    """The standard error of `change`."""
    reason: str | None = None
    figure: str = "throughput"
    """Or a latency's key, such as `request_p99`: a point of a load test has a change for each."""


@dataclass(frozen=True)
class Comparison:
    """How a new result stands to its base."""

    verdict: str
    """The worst of the points'."""
    threshold: float
    points: tuple[PointChange, ...]
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.verdict, 0)


class _Gate(NamedTuple):
    threshold: float
    tests: int
    risk_share: float


class _Sample(NamedTuple):
    """One figure of a point, over its runs."""

    mean: float
    runs: int
    noise: float | None
    assumed_noise: float


def compare(
    base: BenchResult, new: BenchResult, threshold: float, *, force: bool, risk_share: float = 1
) -> Comparison:
    """`risk_share` scales the chance of either false verdict, for one of several looks at the same runs."""
    olds = points_with_figures(base)
    news = points_with_figures(new)
    labels = _labelled_pairs(base, new)
    tests = sum(1 + len(_compared_latencies(olds[old], news[new])) for old, new in labels)
    changes = []
    notes: list[str] = []
    for (old_index, new_index), label in labels.items():
        was = olds[old_index]
        now = news[new_index]
        reason = comparability.unusable_figures(was.figures, now.figures)
        if not reason and not force:
            reason = comparability.different_setup(was, now)
        if reason:
            unit = now.figures.unit
            changes.append(
                PointChange(
                    label, "not-comparable", was.figures.steady, now.figures.steady, unit, reason=reason
                )
            )
            continue
        change, *latency_changes = _test_point(label, was, now, _Gate(threshold, tests, risk_share))
        if change.verdict in ("same", "faster") and not force:
            reason = comparability.hidden_problem(was.point, now.point, threshold)
            if reason:
                change = replace(change, verdict="not-comparable", reason=reason)
        changes += [change, *latency_changes]
        notes += [f"{label}: {note}" for measurement in now.point.measured for note in measurement.notes]
        notes += comparability.notes_on(was, now)

    if not force:
        changes += _missing_points(base.name, olds, {index for index, _ in labels})
    notes += _notes_on_added_points(new, {index for _, index in labels})
    return Comparison(worst_verdict(changes), threshold, tuple(changes), tuple(dict.fromkeys(notes)))


def worst_verdict(changes: Iterable[PointChange]) -> str:
    return min((change.verdict for change in changes), key=_WORST_FIRST.index, default="not-comparable")


def _labelled_pairs(base: BenchResult, new: BenchResult) -> dict[tuple[int, int], str]:
    """The label of each pair of points to compare, by their indices. Two lone points are always a pair."""
    if len(base.points) == len(new.points) == 1:
        return {(0, 0): new.points[0].label or new.name}
    labels = {}
    for old_index, new_index in pairs_of(base.points, new.points):
        point = new.points[new_index]
        settings = {**base.points[old_index].settings, **point.settings}
        labels[old_index, new_index] = replace(point, settings=settings).label or new.name
    return labels


def _missing_points(base_name: str, olds: list[PointFigures], paired: set[int]) -> list[PointChange]:
    return [
        PointChange(
            point.label or base_name,
            "not-comparable",
            figures.steady,
            unit=figures.unit,
            reason="the new result has no such point",
        )
        for index, (point, figures) in enumerate(olds)
        if index not in paired
    ]


def _notes_on_added_points(new: BenchResult, paired: set[int]) -> list[str]:
    added = [point.label or new.name for index, point in enumerate(new.points) if index not in paired]
    if not added:
        return []
    names = ", ".join(added[:_MAX_NAMED])
    if len(added) > _MAX_NAMED:
        names += " and more"
    return [f"only the new result has {names}"]


def _test_point(label: str, was: PointFigures, now: PointFigures, gate: _Gate) -> list[PointChange]:
    """The change of its throughput, and of each latency that is compared."""
    throughput = PointChange(label, "same", unit=now.figures.unit)
    changes = [_test_change(throughput, _throughput(was), _throughput(now), gate)]
    for key in _compared_latencies(was, now):
        change = PointChange(label, "same", unit="ms", figure=key)
        changes.append(_test_change(change, _latency(was, key), _latency(now, key), gate))
    return changes


def _compared_latencies(was: PointFigures, now: PointFigures) -> list[str]:
    return latency.headline_keys(was.figures.latency_ms, now.figures.latency_ms)


def _throughput(side: PointFigures) -> _Sample:
    point, figures = side
    assert figures.steady
    # The readings within a run stand in for the runs.
    assumed_noise = max(point.measured[0].spread or 0, _ASSUMED_NOISE)
    return _Sample(figures.steady, figures.runs, figures.noise, assumed_noise)


def _latency(side: PointFigures, key: str) -> _Sample:
    point, figures = side
    noise = latency.noise_of(point.measured, key)
    return _Sample(figures.latency_ms[key], figures.runs, noise, _ASSUMED_LATENCY_NOISE)


def _test_change(change: PointChange, was: _Sample, now: _Sample, gate: _Gate) -> PointChange:
    """A t-test on the logarithm of the ratio. The chance of a false alarm is shared among all tests."""
    threshold, tests, risk_share = gate
    error, freedom = _standard_error(was, now)
    shift = math.log(now.mean / was.mean)
    gain = shift
    worst_allowed = math.log(1 - threshold)
    worsening = "loss"
    if change.figure != "throughput":
        gain = -shift
        worst_allowed = -math.log(1 + threshold)
        worsening = "rise in latency"
    is_significant = student.cdf(-abs(gain) / error, freedom) < FALSE_ALARMS * risk_share / tests
    is_surely_allowed = student.cdf((worst_allowed - gain) / error, freedom) < (1 - CONFIDENCE) * risk_share

    reason = None
    if is_significant and gain < worst_allowed:
        verdict = "regression"
    elif not is_surely_allowed:
        verdict = "too-noisy"
        reason = f"a {worsening} of {threshold * 100:g}% is neither shown nor ruled out; add repeats"
    elif is_significant and gain > math.log(1 + threshold):
        verdict = "faster"
    else:
        verdict = "same"
    change = replace(change, base=was.mean, new=now.mean, change=math.expm1(shift), error=error)
    return replace(change, verdict=verdict, reason=reason)


def _standard_error(*sides: _Sample) -> tuple[float, int]:
    """The standard error of the logarithm of the ratio, with Welch's degrees of freedom."""
    repeated = [side for side in sides if side.noise is not None]
    if not repeated:
        return math.hypot(*(side.assumed_noise for side in sides)), _ASSUMED_FREEDOM
    variances = []
    for side in sides:
        # A side without repeats is taken to be as noisy as the other.
        noise = side.noise or repeated[0].noise or 0
        variances.append(max(noise, _MIN_NOISE) ** 2 / side.runs)
    total = sum(variances)
    if len(repeated) == 1:
        return math.sqrt(total), repeated[0].runs - 1
    weight = sum(variance**2 / (side.runs - 1) for variance, side in zip(variances, sides, strict=True))
    return math.sqrt(total), max(1, round(total**2 / weight))
