"""The jobs that were launched: their state, and their logs."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import BinaryIO

from ngcflow.errors import fault
from ngcflow.jobs import following, parts, records, status, workspace
from ngcflow.jobs.cancelling import find_active
from ngcflow.jobs.code.describing import code_sentences
from ngcflow.jobs.job_logs import open_logs
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.logs import EVERYTHING, Selection, Write, has_log_per_copy
from ngcflow.jobs.ports import ways_in
from ngcflow.jobs.states import ACTIVE, Job, name_of, only_copy


def list_jobs(jobs: Iterable[Job | str] | Job | str | None = None, *, usage: bool = False) -> list[Job]:
    """The state of jobs now: those named, by id, name or `last`; or all, oldest first."""
    workspace.sweep()
    if jobs is None:
        # A pull is not shown, but its end must be seen, for its copy of the login to be removed.
        known = parts.without_parts(records.load_all())
        pulls = {record.id for record in known if record.pulls}
        observed = status.observe(known, usage=usage)
        return [_checked(job, asks=False) for job in observed if job.id not in pulls]
    if isinstance(jobs, str | Job):
        jobs = [jobs]
    found = [records.find(name_of(job)) for job in jobs]
    observed = status.observe([record for record, _ in found], usage=usage)
    named = [only_copy(job, index) for job, (_, index) in zip(observed, found, strict=True)]
    return [_checked(job, asks=usage) for job in named]


def _checked(job: Job, *, asks: bool) -> Job:
    if job.state != "running":
        return job
    from ngcflow.jobs.stalls.checking import checked  # Only a running job needs it.

    return checked(job, asks_cluster=asks, asks_nodes=asks)


def wait_job(job: Job | str, log: BinaryIO | None = None, *, timeout: float | None = None) -> Job:
    """Wait until it ends or is `refused`, and meanwhile copy its output to `log`.

    After `timeout` seconds this raises WaitTimeout, and the job goes on.
    """
    record, index = records.find(name_of(job))
    return following.follow(record, index, log.write if log else None, Listener(), timeout=timeout)


def follow(job: Job | str, write: Write | None, listener: Listener, selection: Selection = EVERYTHING) -> Job:
    record, index = records.find(name_of(job))
    return following.follow(record, index, write, listener, selection=selection)


def wait_attached(job: Job) -> Job:
    """For a job on this machine that already writes to our terminal."""
    record = records.load(job.id)
    code = record.control.wait_for_child(record) if record.scheduler else None
    (job,) = status.observe([record])
    if job.state in ACTIVE:
        return wait_job(job)
    if job.state == "unknown" and code is not None and code >= 0:  # Its record could not be written.
        return replace(job, state="failed" if code else "succeeded", exit_code=code, reason=None)
    return job


def read_log(job: Job | str, log: BinaryIO, *, tail: int | None = None, rank: int | None = None) -> Job:
    """Copy its output so far to `log`: only its last `tail` lines, or those of the node of that `rank`."""
    return copy_log(job, log.write, Listener(), Selection(tail, rank))


def copy_log(job: Job | str, write: Write, listener: Listener, selection: Selection = EVERYTHING) -> Job:
    record, index = records.find(name_of(job))
    job = status.for_reading_logs(record)
    if index is not None and record.is_local and not record.parts and not has_log_per_copy(record):
        listener.say(f"The copies of job {record.id} share one log, so this has the lines of them all.")
    with closing(open_logs(record, index, write, follow=False)) as logs:
        logs.select(selection)
        logs.write_rest(job)
        reason = logs.why_incomplete(job)
    if reason:
        listener.say(f"The log is incomplete: {reason}.")
    return job


def require_running(job: Job) -> None:
    if job.state != "running":
        raise fault(
            f"job {job.id} is not running: its state is {job.state}.", f"See:  ngcflow status {job.id}"
        )


def tunnels_to(job: Job) -> list[str]:
    return ways_in(records.load(job.id), job)


def words_on_code(job: Job) -> list[str]:
    return code_sentences(records.load(job.id), is_over=job.state not in (*ACTIVE, "unknown"))


def namesakes(job_id: str) -> list[Job]:
    """The other jobs of its name that are still active."""
    own, _ = records.find(job_id)
    same_name = [record for record in parts.without_parts(records.load_all()) if record.name == own.name]
    others = [record for record in same_name if record.id != own.id and not record.outcome]
    return [job for job in status.observe(others) if job.state in ACTIVE]


def job_ids() -> list[str]:
    return [record.id for record in parts.without_parts(records.load_all()) if not record.pulls]


def name_to_cancel(name: str) -> str:
    """Its id, or for one copy ID_3."""
    record, index = find_active(name)
    if index is None:
        return record.id
    return f"{record.id}_{index}"
