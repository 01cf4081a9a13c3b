"""Running a sweep: a few jobs at a time, with the result on disk after every step."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ngcflow.bench.load_tests import LoadTester, ServerFailed, remove_jobs, server_workload
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.monitor import LoadMonitor, RunMonitor
from ngcflow.bench.reading import ReadSettings
from ngcflow.bench.results import BenchPoint, BenchResult, BenchRun
from ngcflow.bench.storage import ResultWriter
from ngcflow.bench.sweep import read_settings_of
from ngcflow.errors import InputError, NgcflowError, Unreachable
from ngcflow.images.reference import ImageRef
from ngcflow.jobs import queue_limit, records
from ngcflow.jobs.cancelling import cancel_job
from ngcflow.jobs.following import Pace
from ngcflow.jobs.launch import launch
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import Record, jobs_folder
from ngcflow.jobs.request import Request, request_to_repeat
from ngcflow.workload.plan import Plan
from ngcflow.workload.workload import Workload

_REDRAW_SECONDS = 0.5
_FULL_QUEUE_SECONDS = 10


class ActiveRun(NamedTuple):
    """A run whose job is pending or running."""

    title: str
    status: str
    readings: Callable[[], tuple[Sequence[float], str]]
    """Gives the readings so far, and their unit."""


class SweepListener(Listener):
    def show_active(self, runs: Sequence[ActiveRun]) -> None:
        """Called twice a second."""

    def point_will_fail(self, error: NgcflowError) -> None:
        """Called before the first run, for each point that will be refused."""
        for problem in error.problems:
            self.note(replace(problem, message=f"a point will fail: {problem.message}"))

    def run_refused(self, error: NgcflowError) -> None:
        """Called when a run was not launched. The same error may come many times."""

    def run_ended(self, title: str, run: BenchRun) -> None:
        """Called once the run is in the result's file."""


class PlannedPoint(NamedTuple):
    workload: Workload
    plan: Plan | None
    """None if the point will be refused."""


class _RunIndex(NamedTuple):
    point: int
    repeat: int


class SweepRunner:
    """Launches the runs that `result` lacks. Each is `request`, with its point's workload."""

    def __init__(
        self,
        result: BenchResult,
        path: str,
        request: Request,
        points: Sequence[PlannedPoint],
        at_once: int,
        listener: SweepListener,
    ) -> None:
        self._result = result
        self._writer = ResultWriter(path)
        self._request = request
        self._points = points
        self._at_once = at_once
        self._listener = listener
        self._numbers = {index: number for number, index in enumerate(_in_order(result, points), 1)}
        self._run_count = len(self._numbers)
        self._monitors: dict[_RunIndex, RunMonitor] = {}
        self._run_ended = threading.Event()
        self._queue_checks = Pace()
        self._queue_is_full = False
        self._loads = LoadTester(request, listener)

    def run(self) -> BenchResult:
        waiting = self._resume()
        self._writer.save(self._result)
        try:
            while waiting or self._monitors:
                while waiting and len(self._monitors) < self._at_once and self._has_room(waiting[0]):
                    self._start(waiting.pop(0))
                self._show_active()
                if waiting or self._monitors:
                    self._wait()
                self._collect_ended()
        except BaseException:
            self._listener.show_active([])
            self._abort()
            raise
        finally:
            self._loads.remove_server()
        self._listener.show_active([])
        return self._result

    def _resume(self) -> list[_RunIndex]:
        """Follows the jobs that an earlier command left, and gives the runs that are still to be launched."""
        waiting = []
        for index in self._numbers:
            run = self._run_at(index)
            if run.measurement:
                continue
            if run.server:
                remove_jobs(run.job, run.server)  # They are left only if their guard was killed too.
            if run.server or not self._follow_if_submitted(index):
                waiting.append(index)
        return waiting

    def _is_load_test(self, index: _RunIndex) -> bool:
        plan = self._points[index.point].plan
        return bool(plan and plan.service)

    def _follow_if_submitted(self, index: _RunIndex) -> bool:
        job_id = self._run_at(index).job
        if not job_id or os.sep in job_id or not os.path.isdir(os.path.join(jobs_folder(), job_id)):
            return False
        self._follow(index, records.load(job_id))
        return True

    def _follow(self, index: _RunIndex, record: Record) -> None:
        settings = read_settings_of(self._points[index.point].workload)
        if self._is_load_test(index):
            self._monitors[index] = LoadMonitor(record, settings, self._run_ended.set)
        else:
            self._monitors[index] = self._new_monitor(self._result.points[index.point], record, settings)

    def _new_monitor(self, point: BenchPoint, record: Record, settings: ReadSettings) -> RunMonitor:
        return RunMonitor(record, settings, self._run_ended.set)

    def _has_room(self, index: _RunIndex) -> bool:
        if self._loads.has_server:
            return True  # It has its place in the queue, or makes way for the next.
        was_full = self._queue_is_full
        if was_full and not self._queue_checks.is_due(time.monotonic()):
            return False
        self._queue_is_full = _is_queue_full(self._points[index.point].plan)
        if self._queue_is_full and not was_full and not self._monitors:
            self._listener.say("Waiting: your other jobs fill the site's max_queued.")
        return not self._queue_is_full

    def _start(self, index: _RunIndex) -> None:
        # The id is on disk first, so that whatever stops us now, the job is neither lost nor submitted twice.
        job_id = records.new_id()
        self._save_run(index, BenchRun(job_id))
        try:
            workload = self._with_first_packages(self._pinned_workload(index.point), index.point)
            if self._is_load_test(index):
                record = self._start_load(index, workload, job_id)
            else:
                record = self._launch(workload, job_id)
                self._save_digest(index.point, record)
        except ServerFailed as failure:
            self._finish(index, BenchRun(failure.job_id, measurement=Measurement("failed", str(failure))))
            return
        except NgcflowError as error:
            if self._follow_if_submitted(index):
                return
            # With the service down, every other run would fail too, and this way they can be resumed.
            if isinstance(error, Unreachable):
                raise
            self._listener.run_refused(error)
            reason = error.problems[0].message.rstrip(".")
            self._finish(index, BenchRun(measurement=Measurement("failed", reason)))
            return
        self._follow(index, record)

    def _start_load(self, index: _RunIndex, workload: Workload, job_id: str) -> Record:
        plan = self._points[index.point].plan
        assert plan
        self._listener.show_active([])
        server_id = self._loads.server_id_for(plan)
        self._save_run(index, BenchRun(job_id, server=server_id))
        temporary = plan.scheduler.control.temporary_service(server_workload(workload))
        server = self._loads.start_server(plan, lambda: self._launch(temporary, server_id))
        self._save_digest(index.point, server)
        return self._loads.launch_load(plan, job_id, seed=index.repeat * len(self._points) + index.point)

    def _save_digest(self, point_index: int, record: Record) -> None:
        point = self._result.points[point_index]
        digest = record.image.partition("@")[2]
        if digest and digest != point.digest:
            self._save_point(point_index, replace(point, digest=digest))

    def _launch(self, workload: Workload, job_id: str) -> Record:
        while True:
            try:
                return launch(self._request._replace(workload=workload), self._listener, job_id=job_id)
            except queue_limit.QueueFull:  # Another launch has just taken the place.
                time.sleep(_FULL_QUEUE_SECONDS)

    def _pinned_workload(self, point_index: int) -> Workload:
        """A tag may move during a sweep, so later runs take the digest that the first one got."""
        workload = self._points[point_index].workload
        image = workload.image
        if not isinstance(image, ImageRef) or image.digest or not self._result.points[point_index].image:
            return workload
        for point, planned in zip(self._result.points, self._points, strict=True):
            if point.digest and planned.workload.image == image:
                return replace(workload, image=replace(image, digest=point.digest))
        return workload

    def _with_first_packages(self, workload: Workload, point_index: int) -> Workload:
        """A package may get a new release during a sweep, so later runs take those of the first."""
        if not workload.pip:
            return workload
        own = self._points[point_index].workload
        for point, planned in zip(self._result.points, self._points, strict=True):
            first_job = point.runs[0].job
            if first_job and (planned.workload.pip, planned.workload.image) == (own.pip, own.image):
                with suppress(NgcflowError):  # That run has no record yet, or no longer.
                    return replace(workload, installed=request_to_repeat(first_job).read().installed)
        return workload

    def _show_active(self) -> None:
        runs = [
            ActiveRun(self._title(index), monitor.status, monitor.readings)
            for index, monitor in self._monitors.items()
        ]
        self._listener.show_active(runs)

    def _wait(self) -> None:
        if self._run_ended.wait(_REDRAW_SECONDS):
            self._run_ended.clear()
            self._queue_checks.hurry()

    def _collect_ended(self) -> None:
        ended = [index for index, monitor in self._monitors.items() if monitor.has_ended]
        for index in ended:
            monitor = self._monitors.pop(index)
            if self._is_load_test(index):
                run = self._loads.completed(monitor.result(), self._points[index.point].workload)
                self._finish(index, run)
            else:
                self._finish(index, monitor.result(), monitor.cpus())
            if monitor.is_refused():
                # It would keep its place in the queue, and might start unwatched.
                cancel_job(monitor.record.id)

    def _finish(self, index: _RunIndex, run: BenchRun, cpus: float | None = None) -> None:
        assert run.measurement
        self._save_run(index, replace(run, measurement=run.measurement.thinned(self._run_count)), cpus)
        self._run_ended.set()
        self._listener.run_ended(self._title(index), run)

    def _abort(self) -> None:
        """A job in a queue keeps its place. One on this machine is stopped, and will run again."""
        queued = []
        for index, monitor in self._monitors.items():
            if self._is_load_test(index):
                continue  # It is removed with its server.
            if not monitor.record.is_local:
                queued.append(monitor.record.id)
            elif not monitor.has_ended:
                with suppress(InputError):  # A full disk may be why we stop.
                    self._save_run(index, BenchRun())
                cancel_job(monitor.record.id)
        if queued:
            self._listener.say(f"These jobs go on. To stop them:  ngcflow cancel {' '.join(queued)}")
        self._listener.say(f"What is done is in {self._writer.path}. The same command resumes it.")

    def _run_at(self, index: _RunIndex) -> BenchRun:
        return self._result.points[index.point].runs[index.repeat]

    def _save_run(self, index: _RunIndex, run: BenchRun, cpus: float | None = None) -> None:
        point = self._result.points[index.point]
        runs = list(point.runs)
        runs[index.repeat] = run
        self._save_point(index.point, replace(point, runs=tuple(runs), cpus=cpus or point.cpus))

    def _save_point(self, point_index: int, point: BenchPoint) -> None:
        points = list(self._result.points)
        points[point_index] = point
        self._result = replace(self._result, points=tuple(points))
        self._writer.save(self._result)

    def _title(self, index: _RunIndex) -> str:
        label = self._result.points[index.point].label or self._result.name
        return f"[{self._numbers[index]}/{self._run_count}] {label}"


def _in_order(result: BenchResult, points: Sequence[PlannedPoint]) -> list[_RunIndex]:
    """Each point runs once before any is repeated, so that a machine's drift shows as noise."""
    indices = [
        _RunIndex(number, repeat)
        for number, point in enumerate(result.points)
        for repeat in range(len(point.runs))
    ]
    indices.sort(key=lambda index: index.repeat)
    if any(point.plan and point.plan.service for point in points):
        # But a server may take many minutes to start, so it gets all of its runs in a row.
        servers = [server_workload(point.workload) for point in points]
        first_alike = [servers.index(server) for server in servers]
        indices.sort(key=lambda index: first_alike[index.point])
        # Those that are done keep the first numbers.
        indices.sort(key=lambda index: not result.points[index.point].runs[index.repeat].measurement)
    return indices


def _is_queue_full(plan: Plan | None) -> bool:
    if plan is None:
        return False
    try:
        queue_limit.check(plan)
    except InputError:
        return True
    return False
