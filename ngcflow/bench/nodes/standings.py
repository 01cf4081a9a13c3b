"""How each point, which is one node or one pair, stands to the median of those with the same hardware."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median, median_high
from typing import NamedTuple

from ngcflow.bench import student
from ngcflow.bench.comparability import MAX_MORE_STALLS, share_of_slow_readings
from ngcflow.bench.comparison import CONFIDENCE, FALSE_ALARMS
from ngcflow.bench.nodes.noise import Noise, noise_of_each, variance_of_median
from ngcflow.bench.results import BenchNode, BenchPoint, BenchResult, BenchRun

NODE_SETTING = "node"
NOT_STARTED = "not-started"
"""The outcome of a run whose job was given up on in the queue."""
PASSING = ("ok", "faster")
MOST_RUNS = 12
# So many of the slowest points run again to show the noise.
_FIRST_REPEATED = 8
# A node that is further ahead is not lucky, but shows what the others should reach.
_MOST_THRESHOLDS_AHEAD = 3


class Standing(NamedTuple):
    point: BenchPoint
    verdict: str
    """As for a node."""
    reason: str | None = None
    hardware: str = ""
    rate: float | None = None
    median: float | None = None
    error: float | None = None
    needs_a_run: bool = False

    @property
    def change(self) -> float | None:
        if not self.rate or not self.median:
            return None
        return self.rate / self.median - 1


def sweep_settings(point: BenchPoint) -> dict[str, str]:
    return {key: value for key, value in point.settings.items() if key != NODE_SETTING}


def key_of(settings: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(settings.items()))


def run_without_a_figure(point: BenchPoint) -> BenchRun | None:
    """One that failed, or else one that did not start."""
    runs = [run for run in point.runs if run.measurement and not run.measurement.steady]
    return min(runs, key=has_not_started, default=None)


def has_not_started(run: BenchRun) -> bool:
    return bool(run.measurement and run.measurement.outcome == NOT_STARTED)


def standings_of(result: BenchResult, settings: Mapping[str, str]) -> list[Standing]:
    """Of the points that have these values of the sweep."""
    assert result.each_node
    nodes = {node.name: node for node in result.each_node.nodes}
    points = [
        point
        for point in result.points
        if sweep_settings(point) == settings and point.on_nodes and nodes.keys() >= set(point.on_nodes)
    ]
    # A point is tested again after each run, and each test is another chance of a false alarm.
    chance = FALSE_ALARMS / MOST_RUNS / max(len(result.points), 1)
    standings = [Standing(point, "not-run", "it has not run yet") for point in points if not point.measured]
    for (hardware, _), alike in _by_hardware(points, nodes).items():
        for standing in _compare(alike, result.each_node.threshold, chance):
            standings.append(standing._replace(hardware=hardware))
    return [_with_its_failure(standing) for standing in standings]


def _by_hardware(
    points: Sequence[BenchPoint], nodes: Mapping[str, BenchNode]
) -> dict[tuple[str, str | None], list[BenchPoint]]:
    """The points with a figure, by hardware and unit. A scheduler may have one word for several GPUs."""
    measured = [(point, nodes[point.on_nodes[0]].hardware) for point in points if point.measured]
    models = defaultdict(set)
    for point, hardware in measured:
        models[hardware].add(_model_seen(point))
    groups = defaultdict(list)
    for point, hardware in measured:
        if len(models[hardware] - {""}) > 1:
            hardware = f"{hardware} ({_model_seen(point) or 'unknown'})".strip()
        groups[hardware, point.measured[0].unit].append(point)
    return groups


def _model_seen(point: BenchPoint) -> str:
    names = {gpu.name for run in point.measured for gpu in run.gpu_use}
    return " + ".join(sorted(names)) or str(point.measured[0].facts.get("gpu", ""))


def _compare(points: Sequence[BenchPoint], threshold: float, chance: float) -> list[Standing]:
    samples = [[math.log(run.steady or 0) for run in point.measured] for point in points]
    means = [fmean(sample) for sample in samples]
    if len(points) == 1:
        reason = "no other node with the same hardware gave a figure to compare with"
        if len(points[0].on_nodes) > 1:
            reason = "it is the only pair of its hardware with a figure, and comparing takes three nodes"
        return [Standing(points[0], "not-comparable", reason, rate=_rate(means[0]))]

    # A pair is as slow as its slower node, so a node counts with its best pair.
    best = {}
    for index in sorted(range(len(points)), key=means.__getitem__):
        best.update(dict.fromkeys(points[index].on_nodes, index))
    noises = noise_of_each(samples)
    in_median = set(range(len(points)))
    if len(points[0].on_nodes) > 1:
        in_median = _sound_pairs(means, best.values(), min(noises), threshold)
    # Only the runs that all have had count, as those that looked slow have had more, and would lift it.
    sound = [len(samples[index]) for index in in_median if not run_without_a_figure(points[index])]
    common_runs = min(sound, default=1)
    # The upper one of the two in the middle, or one slow node of two would pull the median half way down.
    middle = median_high(fmean(samples[index][:common_runs]) for index in in_median)

    standings = []
    for index, noise in enumerate(noises):
        others = len(in_median) - (index in in_median) or 1
        error = math.sqrt(
            noise.variance * (1 / len(samples[index]) + variance_of_median(others) / common_runs)
        )
        standing = Standing(points[index], "ok", rate=_rate(means[index]), median=_rate(middle))
        shifts = [value - middle for value in samples[index]]
        standings.append(_tested(standing, shifts, error, noise, threshold, chance))
    standings = _unless_stalling(standings)
    standings = _unless_in_two_groups(standings, list(best.values()), threshold)
    return _with_the_runs_that_decide(standings, in_median, threshold)


def _sound_pairs(
    means: Sequence[float], best_of_each_node: Iterable[int], noise: Noise, threshold: float
) -> set[int]:
    """One slow node slows several pairs, which may be most of them, so those stay out of the median."""
    usual = median_high(means[index] for index in best_of_each_node)
    margin = max(-math.log(1 - threshold), 2 * math.sqrt(noise.variance))
    return {index for index, mean in enumerate(means) if mean >= usual - margin}


def _rate(logarithm: float) -> float:
    """Rounded, so that a rate comes back as it was printed."""
    return float(f"{math.exp(logarithm):.12g}")


def _tested(
    standing: Standing, shifts: Sequence[float], error: float, noise: Noise, threshold: float, chance: float
) -> Standing:
    """`shifts` are the logarithms of its runs' ratios to the median. The tests are those of `compare`."""
    if not noise.freedom:
        return standing._replace(verdict="too-noisy", reason="nothing has run twice, which shows the noise")
    standing = standing._replace(error=error)
    shift = fmean(shifts)
    worst_allowed = math.log(1 - threshold)
    is_significant = len(shifts) > 1 and student.cdf(-abs(shift) / error, noise.freedom) < chance
    # One bad run does not make a slow node, however bad it was.
    if is_significant and fmean(sorted(shifts)[1:]) < worst_allowed:
        return standing._replace(verdict="slow")
    is_allowed = student.cdf((shift - worst_allowed) / error, noise.freedom) >= CONFIDENCE
    if len(shifts) >= MOST_RUNS and error < threshold / 2:
        # Among hundreds, some node is always too near the threshold to be sure, however well it is measured.
        is_allowed = shift > worst_allowed
    if not is_allowed:
        reason = f"a loss of {threshold * 100:g}% is neither shown nor ruled out"
        return standing._replace(verdict="too-noisy", reason=reason, needs_a_run=True)
    if is_significant and shift > -worst_allowed:
        return standing._replace(verdict="faster")
    # If it is really so far ahead, the median itself may be slow.
    return standing._replace(needs_a_run=shift > -2 * worst_allowed)


def _unless_stalling(standings: Sequence[Standing]) -> list[Standing]:
    """The steady rate leaves stalls out, so it alone would pass a node that is slow half of the time."""
    shares = [share_of_slow_readings(standing.point) for standing in standings]
    usual = median(sorted(shares)[:-1])
    checked = []
    for standing, share in zip(standings, shares, strict=True):
        if standing.verdict in PASSING and share - usual > MAX_MORE_STALLS:
            reason = f"it is slow for {share:.0%} of its readings, and the others for {usual:.0%}"
            is_unconfirmed = len(standing.point.measured) == 1
            standing = standing._replace(verdict="not-comparable", reason=reason, needs_a_run=is_unconfirmed)
        checked.append(standing)
    return checked


def _unless_in_two_groups(
    standings: list[Standing], best_of_each_node: Sequence[int], threshold: float
) -> list[Standing]:
    """Where most nodes are slow, so is the median."""
    faster = [index for index in best_of_each_node if standings[index].verdict == "faster"]
    lead = max((standings[index].change or 0 for index in faster), default=0)
    if len(faster) * 3 < len(best_of_each_node) and lead <= _MOST_THRESHOLDS_AHEAD * threshold:
        return standings
    reason = (
        f"the median itself may be slow, with {len(faster)} of {len(best_of_each_node)} nodes well above it"
    )
    checked = []
    for standing in standings:
        if standing.verdict == "ok":
            standing = standing._replace(verdict="not-comparable", reason=reason)
        checked.append(standing)
    return checked


def _with_the_runs_that_decide(
    standings: Sequence[Standing], in_median: set[int], threshold: float
) -> list[Standing]:
    runs = {
        index: len(standing.point.measured)
        for index, standing in enumerate(standings)
        if len(standing.point.measured) < MOST_RUNS and not run_without_a_figure(standing.point)
    }
    if all(standing.error is None for standing in standings):
        wanted = set(sorted(runs, key=lambda index: standings[index].rate or 0)[:_FIRST_REPEATED])
    else:
        passed = passed_nodes(standings)
        wanted = {index for index in runs if _is_open(standings[index], passed, threshold)}
    if wanted:
        # Among few nodes, the median is as uncertain as the suspect.
        enough = max(runs[index] for index in wanted) * variance_of_median(max(len(in_median) - 1, 1))
        wanted |= {index for index in in_median & runs.keys() if runs[index] <= enough}
    return [standing._replace(needs_a_run=index in wanted) for index, standing in enumerate(standings)]


def _is_open(standing: Standing, passed: set[str], threshold: float) -> bool:
    """A pair whose nodes have passed in other pairs matters only if it looks slow."""
    if standing.verdict == "too-noisy" and passed.issuperset(standing.point.on_nodes):
        return (standing.change or 0) < -threshold
    return standing.needs_a_run


def passed_nodes(standings: Sequence[Standing]) -> set[str]:
    return {name for standing in standings if standing.verdict in PASSING for name in standing.point.on_nodes}


def _with_its_failure(standing: Standing) -> Standing:
    run = run_without_a_figure(standing.point)
    if not run or not run.measurement or standing.verdict == "slow":
        return standing
    reason = run.measurement.reason or run.measurement.outcome
    if not has_not_started(run):
        return standing._replace(verdict="failed", reason=reason)
    if standing.verdict in PASSING:
        return standing
    if standing.rate:
        reason = f"{standing.reason}, and when it was to run again, {reason}"
    return standing._replace(reason=reason)
