"""Measuring a job from the log that it has left."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace

from ngcflow.bench.measurement import Measurement
from ngcflow.bench.reading import ReadSettings, measure
from ngcflow.bench.scanner import ThroughputScanner
from ngcflow.bench.sweep import read_settings_of
from ngcflow.errors import InputError, fault
from ngcflow.jobs import parts, records
from ngcflow.jobs.job_logs import open_logs
from ngcflow.jobs.logs import Log, has_log_per_copy
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import Job, only_copy
from ngcflow.jobs.status import for_reading_logs
from ngcflow.logfiles import BLOCK
from ngcflow.workload.findings import Findings
from ngcflow.workload.workload import read_workload

_TOLD_BY_THE_LOG = ("nan-loss", "failed-check", "failed-requests", "cpu-fallback")


def measure_job(name: str, given: ReadSettings) -> Measurement:
    """Its log so far. How the job ended is only noted, as a training that was stopped has a rate too."""
    record, index = records.find(name)
    is_array = len(record.indices) > 1
    if is_array and record.is_local and not record.parts and not has_log_per_copy(record):
        remedy = "Give the job an output, and name a copy's file there:  ngcflow bench parse job-INDEX.log"
        raise fault(f"job {record.id} is an array on one machine, whose copies share a log.", remedy)
    if is_array and index is None:
        remedy = f"Name one:  ngcflow bench parse {record.id}_{record.indices[0]}"
        raise fault(f"job {record.id} is an array, and each copy has a rate of its own.", remedy)
    job = only_copy(for_reading_logs(record), index)
    measurement = measure_logs(record, index, job, _settings_for(parts.holder_of(record, index), given))
    if "requests" in measurement.facts and not given.cpu:
        # A client's job has no GPU, which says nothing of its server.
        facts = {name: value for name, value in measurement.facts.items() if name != "device"}
        measurement = replace(measurement, facts=facts)
    if job.state == "failed":
        return _with_note(measurement, f"job {job.id} failed; see why with `ngcflow explain {job.id}`")
    return measurement


def measure_logs(record: Record, index: int | None, job: Job, settings: ReadSettings) -> Measurement:
    """Only the latest attempt counts: an earlier one may have run on other nodes, with its own warm-up."""
    with closing(open_logs(record, index, len, follow=False)) as logs:
        scanner = _scan(logs.complete_files(job), settings)
        return _unless_incomplete(measure(scanner, settings), logs.why_incomplete(job))


def measure_followed(
    record: Record, job: Job, settings: ReadSettings, scanner: ThroughputScanner, bytes_scanned: int
) -> Measurement:
    """`scanner` has read the log as it came, with each node's GPU samples in place among the readings."""
    with closing(open_logs(record, None, len, follow=False)) as logs:
        files = logs.complete_files(job)
        was_restarted = not all(log.is_latest for log in files)
        if was_restarted or bytes_scanned < sum(log.size() for log in files):
            scanner = _scan(files, settings)
        return _unless_incomplete(measure(scanner, settings), logs.why_incomplete(job))


def with_job_outcome(measurement: Measurement, job: Job) -> Measurement:
    """A time limit is how a real training is cut to a benchmark's length. Any other early end spoils it."""
    if job.refused or job.stuck:
        return measurement.spoilt("failed", f"the job cannot start: {job.reason}")
    if job.state == "timeout" and measurement.steady:
        measurement = replace(measurement, facts={**measurement.facts, "ended_by": "time-limit"})
        return _with_note(measurement, "it ran until its time limit")
    if job.state == "succeeded" or measurement.outcome in _TOLD_BY_THE_LOG:
        return measurement
    if job.state in ("timeout", "unknown") and measurement.outcome == "incomplete":
        return measurement
    reason = f"the job {how_it_ended(job)}"
    if job.reason:
        reason += f", as {job.reason}"
    return measurement.spoilt("failed", reason)


def how_it_ended(job: Job) -> str:
    if job.state == "failed" and job.exit_code:
        return f"exited with {job.exit_code}"
    endings = {
        "succeeded": "exited",
        "failed": "broke off",
        "cancelled": "was cancelled",
        "timeout": "reached its time limit",
    }
    return endings.get(job.state, "was lost")


def _with_note(measurement: Measurement, note: str) -> Measurement:
    return replace(measurement, notes=(*measurement.notes, note))


def _scan(logs: list[Log], settings: ReadSettings) -> ThroughputScanner:
    scanner = settings.scanner()
    for log in logs:
        if log.is_latest:
            for chunk in log.chunks(BLOCK):
                scanner.write(chunk)
            scanner.write(b"\n")
    return scanner


def _unless_incomplete(measurement: Measurement, why_incomplete: str | None) -> Measurement:
    """What a log says of a failure holds, however much of it is missing."""
    if why_incomplete and measurement.outcome in ("ok", "too-few", "no-readings"):
        return measurement.spoilt("incomplete", f"the log is incomplete: {why_incomplete}")
    return measurement


def _settings_for(record: Record, given: ReadSettings) -> ReadSettings:
    """What is given now overrides the job's `bench` block. A format and a pattern exclude each other."""
    own = ReadSettings()
    fields = record.workload()
    if fields:
        with suppress(InputError, ValueError):
            own = read_settings_of(read_workload(fields, (), Findings()))
    if given.format not in (None, "pattern"):
        own = own._replace(pattern=None, unit=None, scope=None)
    elif given.pattern is not None:
        own = own._replace(format=None)
    changes = {name: value for name, value in given._asdict().items() if value is not None}
    changes["cpu"] = own.cpu or given.cpu
    return own._replace(**changes)
