"""Following one job of a sweep, and measuring it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from ngcflow.bench.job_logs import measure_followed, with_job_outcome
from ngcflow.bench.reading import ReadSettings, series_of
from ngcflow.bench.results import BenchRun
from ngcflow.jobs.events import read_events
from ngcflow.jobs.following import follow
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import Job
from ngcflow.processes import Background


class RunMonitor(Listener):
    """Follows a job in the background, and scans its log as it grows."""

    def __init__(self, record: Record, settings: ReadSettings, on_end: Callable[[], None]) -> None:
        super().__init__()
        self.record = record
        self.status = ""
        """The latest message about the job, such as why it is pending."""
        self.has_ended = False
        self._settings = settings
        self._on_end = on_end
        self._scanner = settings.scanner()
        self._bytes_scanned = 0
        self._lock = threading.Lock()
        self._following = Background(self._follow)

    def say(self, text: str) -> None:
        if not self.record.is_local:
            self.status = text

    def readings(self) -> tuple[Sequence[float], str]:
        """The readings so far, and their unit."""
        with self._lock:
            reader = self._scanner.best_reader()
            if reader is None:
                return (), ""
            series = series_of(reader, self._settings)
            return series.values[:], series.unit

    def result(self) -> BenchRun:
        job = self._following.result()
        measurement = measure_followed(self.record, job, self._settings, self._scanner, self._bytes_scanned)
        return BenchRun(job.id, job.node, job.started, job.ended, with_job_outcome(measurement, job))

    def is_refused(self) -> bool:
        job = self._following.result()
        return job.refused or job.stuck

    def cpus(self) -> float | None:
        """On all of the job's nodes together."""
        per_node = read_events(self.record, None).cpus or self.record.cpus
        if not per_node:
            return None
        return per_node * self.record.nodes

    def _follow(self) -> Job:
        try:
            return follow(self.record, None, self._write, self, self._gives_up)
        finally:
            self.has_ended = True
            self._on_end()

    def _gives_up(self, job: Job) -> bool:
        return False

    def _write(self, data: bytes) -> None:
        with self._lock:
            self._scanner.write(data)
            self._bytes_scanned += len(data)


class LoadMonitor(RunMonitor):
    """A server holds its GPUs for as long as its load waits."""

    def __init__(self, record: Record, settings: ReadSettings, on_end: Callable[[], None]) -> None:
        super().__init__(record, settings, on_end)
        self.status = f"AIPerf is running, as job {record.id}."

    def _gives_up(self, job: Job) -> bool:
        return job.stuck
