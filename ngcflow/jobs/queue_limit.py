"""The site's max_queued."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ngcflow.errors import InputError, Problem
from ngcflow.jobs import records
from ngcflow.jobs.states import ACTIVE
from ngcflow.jobs.status import observe
from ngcflow.workload.plan import Plan


class QueueFull(InputError):
    """The site's max_queued leaves no room for now."""


def check(plan: Plan, *, adding: int = 1) -> None:
    """Counts the jobs that ngcflow has submitted, also those whose scheduler does not answer."""
    limit = plan.site.settings.get("max_queued")
    if not limit:
        return
    scheduler = plan.scheduler
    open_jobs = [job for job in records.load_all() if job.scheduler == scheduler.name and not job.outcome]
    submissions = [job for job in open_jobs if not job.parts and not job.is_adopted]
    same_queue = scheduler.control.on_the_same_cluster(plan, submissions)
    queued = [job for job in observe(same_queue) if job.state in ACTIVE or job.in_doubt]
    if len(queued) + adding <= limit:
        return
    if adding > limit:
        message = f"the sweep needs {adding} submissions, and the site's max_queued is {limit}."
        raise InputError(
            Problem(message, "Run a few copies at a time, choosing them with --set array=FIRST-LAST")
        )
    last = queued[-1]
    message = f"you have {len(queued)} jobs there, and the site's max_queued is {limit}."
    if adding > 1:
        message += f" The sweep needs {adding} submissions."
    remedy = f"Wait for one to end, or cancel one:  ngcflow cancel {records.load(last.id).job_id}"
    if last.state == "unknown":
        remedy = f"Job {last.id} counts, as {last.reason}.\nIf it is gone for good, delete {last.folder}"
    raise QueueFull(Problem(message, remedy))


def has_room(plan: Plan) -> bool:
    try:
        check(plan)
    except QueueFull:
        return False
    return True


@contextmanager
def turn(plan: Plan) -> Iterator[None]:
    """Under max_queued, launches take turns to count the jobs and add their own."""
    if not plan.site.settings.get("max_queued"):
        yield
        return
    with records.locked(plan.scheduler.name):
        check(plan)
        yield
