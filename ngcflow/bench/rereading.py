"""Measures a result's runs again from their logs, when only the way of reading those has changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.bench.job_logs import measure_logs, with_job_outcome
from ngcflow.bench.reading import ReadSettings
from ngcflow.bench.results import BenchResult, BenchRun, all_runs
from ngcflow.jobs import records
from ngcflow.jobs.status import observe


def has_the_same_jobs(earlier: BenchResult, fresh: BenchResult) -> bool:
    if any(run.server for run in all_runs(earlier)):
        return False  # A load's log does not tell how its server fared.
    # A result of an older ngcflow has one fingerprint, which is of its jobs if it had no way of reading.
    fingerprint = earlier.jobs_fingerprint or earlier.fingerprint
    earlier_points = [(point.settings, len(point.runs)) for point in earlier.points]
    fresh_points = [(point.settings, len(point.runs)) for point in fresh.points]
    return fingerprint == fresh.jobs_fingerprint and earlier_points == fresh_points


def reread(earlier: BenchResult, fresh: BenchResult, settings: Sequence[ReadSettings]) -> BenchResult:
    """`settings` are for each point. A run whose job's record is gone is left to run again."""
    runs = all_runs(earlier)
    ended = {run.job for run in runs if run.measurement}
    kept = [record for record in records.load_all() if record.id in ended and not record.damage]
    jobs = {record.id: (record, job) for record, job in zip(kept, observe(kept), strict=True)}

    def measure_again(run: BenchRun, point_settings: ReadSettings) -> BenchRun:
        if not run.job or not run.measurement:
            return run
        if run.job not in jobs:
            return BenchRun()
        record, job = jobs[run.job]
        measurement = with_job_outcome(measure_logs(record, None, job, point_settings), job)
        return replace(run, measurement=measurement.thinned(len(runs)))

    points = []
    for old, new, point_settings in zip(earlier.points, fresh.points, settings, strict=True):
        new_runs = tuple(measure_again(run, point_settings) for run in old.runs)
        points.append(replace(old, flops=new.flops, precision=new.precision, runs=new_runs))
    return replace(
        earlier, points=tuple(points), fingerprint=fresh.fingerprint, jobs_fingerprint=fresh.jobs_fingerprint
    )
