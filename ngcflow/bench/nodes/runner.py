"""Running one round: jobs that are held to their nodes, and so may never start."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ngcflow.bench.monitor import RunMonitor
from ngcflow.bench.nodes.standings import NOT_STARTED
from ngcflow.bench.reading import ReadSettings
from ngcflow.bench.results import BenchPoint, BenchRun
from ngcflow.bench.runner import SweepRunner
from ngcflow.jobs import records
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import Job, node_names
from ngcflow.workload.units import format_duration


class NodeRunner(SweepRunner):
    def __init__(self, *arguments: Any, wait_seconds: int) -> None:
        super().__init__(*arguments)
        self._patience = _Patience(wait_seconds)

    def _new_monitor(self, point: BenchPoint, record: Record, settings: ReadSettings) -> RunMonitor:
        return _NodeMonitor(record, settings, self._run_ended.set, point.on_nodes, self._patience)


class _Patience:
    """Time counts only while none of our jobs runs, as under a quota they wait for each other."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self._running: set[str] = set()
        self._last_ran = 0.0
        self._lock = threading.Lock()

    def note(self, job_id: str, *, is_running: bool) -> None:
        with self._lock:
            if is_running:
                self._running.add(job_id)
            else:
                self._running.discard(job_id)
                self._last_ran = time.monotonic()

    def has_run_out(self, waiting_since: float) -> bool:
        with self._lock:
            return not self._running and time.monotonic() - max(waiting_since, self._last_ran) > self.seconds


class _NodeMonitor(RunMonitor):
    def __init__(
        self,
        record: Record,
        settings: ReadSettings,
        on_end: Callable[[], None],
        nodes: Sequence[str],
        patience: _Patience,
    ) -> None:
        self._nodes = nodes
        self._patience = patience
        self._waiting_since = time.monotonic()
        self._is_running = False
        self._seen_on: str | None = None
        super().__init__(record, settings, on_end)

    def _gives_up(self, job: Job) -> bool:
        is_running = job.state == "running"
        if is_running != self._is_running:
            self._is_running = is_running
            self._patience.note(job.id, is_running=is_running)
        if is_running:
            self._seen_on = job.node
        return job.state == "pending" and (job.stuck or self._patience.has_run_out(self._waiting_since))

    def is_refused(self) -> bool:
        return super().is_refused() or self._following.result().state == "pending"

    def result(self) -> BenchRun:
        run = super().result()
        assert run.measurement
        job = self._following.result()
        if job.state != "pending":
            self._patience.note(job.id, is_running=False)
            return spoilt_if_elsewhere(replace(run, node=self._ask_for_nodes() or run.node), self._nodes)
        reason = f"the job did not start in {format_duration(self._patience.seconds)}: {job.reason}"
        if job.stuck:
            reason = f"the job cannot start: {job.reason}"
        return replace(run, measurement=run.measurement.spoilt(NOT_STARTED, reason))

    def _ask_for_nodes(self) -> str | None:
        """A job itself notes its host name, which need not be the scheduler's name for the node."""
        record = records.load(self.record.id)
        if not record.scheduler:  # It is damaged.
            return self._seen_on
        report = record.control.status([record], usage=False).get(record.id)
        if report and None in report.copies and report.copies[None].node:
            return report.copies[None].node
        return self._seen_on


def spoilt_if_elsewhere(run: BenchRun, asked: Sequence[str]) -> BenchRun:
    """A site's submit filter may drop the choice of nodes, and another's figure must not pass a node."""
    if not run.measurement or not run.measurement.steady:
        return run
    if not run.node:
        reason = "the scheduler does not say where the job ran"
    elif all(_is_among(name, asked) for name in node_names(run.node) or [run.node]):
        return run
    else:
        reason = f"the job ran on {run.node}, and not on {' and '.join(asked)}"
    return replace(run, measurement=run.measurement.spoilt("failed", reason))


def _is_among(name: str, names: Sequence[str]) -> bool:
    """Either may have its domain."""
    return any(f"{name}.".startswith(f"{other}.") or other.startswith(f"{name}.") for other in names)
