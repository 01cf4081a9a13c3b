"""Running the old image and the new one in turn, until the comparison is decided or the budget is spent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.bench import result_file
from ngcflow.bench.results import BenchResult, BenchRun, all_runs
from ngcflow.bench.runner import PlannedPoint
from ngcflow.bench.upgrade.results import UpgradeOptions
from ngcflow.bench.upgrade.sequential import MIN_ROUNDS, compare_images, rounds_of
from ngcflow.errors import fault
from ngcflow.jobs.code.freezing import has_changed, stored_snapshot
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.states import seconds_of
from ngcflow.workload.sweeps import MAX_POINTS

DEFAULT_MAX_ROUNDS = 10


class Budget:
    """When to stop. `repeats` is the workload's own, and `runs` the number in one round."""

    def __init__(self, options: UpgradeOptions, repeats: int, runs: int) -> None:
        self._threshold = options.threshold
        self._seconds = options.budget
        self.min_rounds = max(MIN_ROUNDS, repeats)
        self.max_rounds = max(DEFAULT_MAX_ROUNDS, repeats)
        if options.max_rounds is not None:
            self.max_rounds = options.max_rounds
        if self.max_rounds < self.min_rounds:
            message = f"a comparison takes at least {self.min_rounds} rounds."
            raise fault(message, "Raise --max-rounds.")
        if self.max_rounds * runs > MAX_POINTS:
            message = f"that is up to {self.max_rounds * runs} runs, and the most is {MAX_POINTS}."
            raise fault(message, "Lower --max-rounds, or try fewer values.")

    def is_over(self, result: BenchResult) -> bool:
        if not result.is_finished:
            return False
        rounds = rounds_of(result)
        verdict = compare_images(result, self._threshold).verdict
        if verdict == "not-comparable" or rounds >= self.max_rounds:
            return True
        if verdict != "too-noisy" and rounds >= self.min_rounds:
            return True
        return self._seconds is not None and _seconds_run(result) * (rounds + 1) > self._seconds * rounds


def _seconds_run(result: BenchResult) -> int:
    total = 0
    for run in all_runs(result):
        started = seconds_of(run.started)
        ended = seconds_of(run.ended)
        if started and ended:
            total += max(ended - started, 1)
    return total


def with_a_round_to_run(result: BenchResult) -> BenchResult:
    if not result.is_finished:
        return result
    points = (replace(point, runs=(*point.runs, BenchRun())) for point in result.points)
    return replace(result, points=tuple(points))


def starting_result(
    fresh: BenchResult, points: Sequence[PlannedPoint], path: str, options: UpgradeOptions, listener: Listener
) -> BenchResult:
    """The rounds that an earlier command has run are kept, so long as they measured the same thing.

    So --write can follow a look at the report, and asking again is not another draw from the noise.
    """
    earlier = result_file.earlier_result(path)
    if earlier is None or earlier.fingerprint != fresh.fingerprint or options.restart:
        return result_file.starting_result(fresh, path, (), listener, restart=True, retry=options.retry)
    if options.retry or not earlier.is_finished:
        return result_file.starting_result(earlier, path, (), listener, restart=False, retry=options.retry)
    has_failed = any(len(point.measured) < len(point.runs) for point in earlier.points)
    if has_failed or not _has_the_same_code(earlier, points, path):
        result_file.move_aside(path, listener)
        return fresh
    listener.say(f"{path} has {len(all_runs(earlier))} runs of this comparison, begun at {earlier.created}.")
    listener.say("  To measure it anew:  --restart")
    return earlier


def _has_the_same_code(earlier: BenchResult, points: Sequence[PlannedPoint], path: str) -> bool:
    """Of code that was not frozen, that is not known."""
    plans = {
        done.snapshot: point.plan
        for done, point in zip(earlier.points, points, strict=False)
        if point.plan and point.workload.code
    }
    for name, plan in plans.items():
        frozen = name and stored_snapshot(plan, name)
        if not frozen or has_changed(plan, frozen, results=[path]):
            return False
    return True
