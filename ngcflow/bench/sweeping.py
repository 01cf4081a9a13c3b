"""Launching a benchmark."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ngcflow.bench import result_file, sweep
from ngcflow.bench.aiperf_job import check_load_test
from ngcflow.bench.frozen_code import with_frozen_code
from ngcflow.bench.results import BenchResult
from ngcflow.bench.runner import PlannedPoint, SweepListener, SweepRunner
from ngcflow.bench.sweep import Variant
from ngcflow.errors import InputError, fault
from ngcflow.jobs.listener import OnNote
from ngcflow.jobs.preflight import check_here
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import stamp
from ngcflow.jobs.submission import plan_request
from ngcflow.version import __version__
from ngcflow.workload.export import workload_fields
from ngcflow.workload.hardware import site_of
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site
from ngcflow.workload.workload import Source, Workload

# Each active job is followed by a thread of its own, which asks the scheduler.
MAX_AT_ONCE = 16


class PlannedSweep(NamedTuple):
    request: Request
    points: list[PlannedPoint]
    plan: Plan
    """That of the first point that is not refused."""
    result: BenchResult
    """Before any run."""


def run_benchmark(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    repeats: int | None = None,
    output: str | os.PathLike[str] | None = None,
    at_once: int | None = None,
    allow_floating: bool = False,
    force: bool = False,
    on_note: OnNote = None,
) -> BenchResult:
    """Run a workload for each combination of `sweep`, as `bench run` does, and wait for the result."""
    request = benchmark_request(workload, sweep, repeats)
    request = request._replace(site=site, target=target, allow_floating=allow_floating, force=force)
    result, _ = run_sweep(request, SweepListener(on_note), output=os.fspath(output or ""), at_once=at_once)
    return result


def benchmark_request(
    workload: Workload | Source, sweep: Mapping[str, Sequence[object]] | None, repeats: int | None
) -> Request:
    changes = [Override(f"bench.sweep.{key}", list(values), "sweep") for key, values in (sweep or {}).items()]
    if repeats is not None:
        changes.append(Override("bench.repeats", repeats, "repeats"))
    if isinstance(workload, Workload):
        workload = workload_fields(workload)  # Overrides apply only to a workload that is still to be read.
    return Request(workload, overrides=changes)


def require_at_once(at_once: int | None) -> None:
    if at_once is not None and not 1 <= at_once <= MAX_AT_ONCE:
        raise fault(f"from 1 to {MAX_AT_ONCE} jobs can be under way at once.")


def run_sweep(
    request: Request,
    listener: SweepListener,
    *,
    output: str | None = None,
    at_once: int | None = None,
    restart: bool = False,
    retry: bool = False,
) -> tuple[BenchResult, str]:
    """Gives the result, and the path of its file."""
    request, points, plan, fresh = plan_sweep(request, listener, at_once)
    path = output or f"{fresh.name}.bench.json"
    settings = [sweep.read_settings_of(point.workload) for point in points]
    with result_file.locked(path):
        result = result_file.starting_result(fresh, path, settings, listener, restart=restart, retry=retry)
        result, points = with_frozen_code(result, points, path, listener)
        runner = SweepRunner(result, path, request, points, jobs_at_once(plan, at_once), listener)
        return runner.run(), path


def plan_sweep(request: Request, listener: SweepListener, at_once: int | None) -> PlannedSweep:
    require_at_once(at_once)
    workload = request.read()
    variants = sweep.variants(workload)
    site = site_of(request.site)
    request = request._replace(overrides=())
    if request.site:
        request = request._replace(site=site)  # The site is read once, for all runs.
    request, points = plan_points(request, variants, listener)
    plans = [point.plan for point in points if point.plan]

    fresh = empty_result(variants, points, sweep.repeats_of(workload), site, plans[0])
    return PlannedSweep(request, points, plans[0], fresh)


def plan_points(
    request: Request, variants: Sequence[Variant], listener: SweepListener
) -> tuple[Request, list[PlannedPoint]]:
    """Also gives the request with the target that was found. It raises only if all points are refused."""
    points = []
    errors = []
    for _, workload in variants:
        sweep.read_settings_of(workload).scanner()  # A wrong format or pattern fails before any job.
        try:
            submission = plan_request(request._replace(workload=workload), listener)
            request = submission.request
            check_load_test(submission.plan)
            check_here(submission.plan, force=request.force).raise_errors()
            points.append(PlannedPoint(workload, submission.plan))
        except InputError as error:
            errors.append(error)
            points.append(PlannedPoint(workload, None))
    if len(errors) == len(points):
        raise errors[0]
    for refusal in errors:
        listener.point_will_fail(refusal)
    return request, points


def empty_result(
    variants: Sequence[Variant], points: Sequence[PlannedPoint], repeats: int, site: Site, plan: Plan
) -> BenchResult:
    workloads = [variant.workload for variant in variants]
    bench_points = [
        sweep.point_of(variant, point.plan, repeats) for variant, point in zip(variants, points, strict=True)
    ]
    return BenchResult(
        plan.name,
        tuple(bench_points),
        created=stamp(time.time()),
        target=plan.target.name,
        site=site.name or None,
        ngcflow=__version__,
        fingerprint=sweep.fingerprint(workloads, repeats, site, plan.target),
        jobs_fingerprint=sweep.fingerprint(
            map(sweep.as_its_job_sees_it, workloads), repeats, site, plan.target
        ),
    )


def jobs_at_once(plan: Plan, wanted: int | None) -> int:
    if plan.scheduler.is_local or plan.service:
        return 1
    site_limit: int | None = plan.site.settings.get("max_queued")
    if site_limit:
        return min(wanted or site_limit, site_limit, MAX_AT_ONCE)
    return wanted or 1
