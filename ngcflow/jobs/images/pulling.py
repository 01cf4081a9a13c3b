"""Bringing a Plan's image to where its runtime finds it, from the right machine."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import NamedTuple

from ngcflow.errors import InputError, Problem, ServiceError, fault, short_digests
from ngcflow.images.reference import ImageRef
from ngcflow.jobs import queue_limit
from ngcflow.jobs.cancelling import cancel_job, cancelled_on_ctrl_c
from ngcflow.jobs.images import cache, pull_job, pull_script
from ngcflow.jobs.images.check import CheckedImage, digests_here
from ngcflow.jobs.images.sif import sif_facts
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import PULLED, Record
from ngcflow.jobs.states import ENDED
from ngcflow.jobs.status import observe
from ngcflow.runtimes.common.engine import Engine
from ngcflow.runtimes.common.pull import NO_TOOL, Fetch, machine_of, tool_of
from ngcflow.streaming.command import FAILED
from ngcflow.workload.plan import Plan


class Provided(NamedTuple):
    path: str | None = None
    """The cached file, if the runtime uses one and it is there now."""
    job: Record | None = None
    """Or else the job that will make it."""


def provide(plan: Plan, checked: CheckedImage | None, listener: Listener, *, may_be_later: bool) -> Provided:
    """With `may_be_later`, it is for a job, whose script or scheduler can wait for the image."""
    if checked is None or plan.runtime is None:
        return Provided()
    if plan.runtime.has_engine and plan.scheduler.is_local:
        # With a set-up, the engine may exist only inside the job's script.
        if not (may_be_later and plan.setup):
            _into_engine(plan, plan.runtime.engine, checked, listener)
        return Provided()
    if not cache.uses_files(plan):
        return Provided()

    provided = Provided(cache.lookup(plan, checked.image))
    if not provided.path:
        provided = _into_cache(plan, checked, listener, may_be_later)
    if provided.path and checked.is_current:
        cache.link_tag(provided.path, plan, checked.image)
    return provided


def left_to_wait_for(provided: Provided, plan: Plan, listener: Listener) -> list[Record]:
    """For the moment of submitting, as a scheduler may forget a job that has ended."""
    if not provided.job:
        return []
    (job,) = observe([provided.job])
    if job.state not in ENDED:
        return [provided.job._replace(scheduler_id=job.scheduler_id)]
    _wait_for(provided.job, plan, listener)
    return []


def convert_from_docker(plan: Plan, name: str, listener: Listener) -> str:
    listener.say(f"Converting {name} from Docker.")
    return _result(plan, *pull_script.run_now(plan, Fetch(from_docker=name)), where="this machine")


def _into_engine(plan: Plan, engine: Engine, checked: CheckedImage, listener: Listener) -> None:
    if not checked.is_here and digests_here(plan, checked.image) is None:
        listener.say(f"Pulling {_short(checked.image)}.")
        engine.pull(checked.image, listener, is_public=checked.is_public)


def _into_cache(plan: Plan, checked: CheckedImage, listener: Listener, may_be_later: bool) -> Provided:
    pull_on = plan.site.settings.get("pull_on")
    must_pull_here = plan.scheduler.is_local or pull_on == "login"
    fetch = Fetch(public=checked.is_public)
    if not plan.scheduler.is_local and machine_of(plan) != os.uname().machine:
        fetch = fetch._replace(machine=machine_of(plan))

    is_tried_here = must_pull_here or (pull_on is None and fetch.machine is None)
    # Offline, or where the registry is out of reach from here, a compute node may still get there.
    if may_be_later and not plan.scheduler.is_local and not checked.is_reachable:
        is_tried_here = False
    if is_tried_here:
        listener.say(f"Pulling {_short(checked.image)} into the cache.")
        code, path = pull_script.run_now(plan, fetch)
        was_stopped = code > 128
        if must_pull_here or code in (0, FAILED) or was_stopped:
            return Provided(_result(plan, code, path, where="this machine"))
        if code != NO_TOOL:
            # Its runtime is often set up like the nodes', with folders that only they have.
            message = f"{tool_of(plan)} cannot pull on this machine, so a compute node will."
            listener.note(Problem(message, "To skip this attempt next time, give the site  pull_on: compute"))
    return _on_a_node(plan, checked.image, fetch, listener, may_be_later)


def _on_a_node(plan: Plan, image: ImageRef, fetch: Fetch, listener: Listener, may_be_later: bool) -> Provided:
    if not may_be_later and plan.scheduler.control.is_inside_a_job():
        listener.say(f"Pulling {_short(image)} on a compute node.")
        code, path = pull_script.run_now(plan, fetch, is_on_a_node=True)
        return Provided(_result(plan, code, path, where="a compute node"))

    # Packages are installed before the queue, in the image.
    may_be_later = may_be_later and not plan.workload.pip
    record, is_new = pull_job.find_or_submit(plan, image, fetch)
    with cancelled_on_ctrl_c(record.id, listener) if is_new else nullcontext():
        listener.say(f"Pulling {_short(image)} on a compute node, in job {record.id}.")
        if may_be_later and queue_limit.has_room(plan):
            return Provided(job=record)
        return Provided(_wait_for(record, plan, listener))


def _wait_for(record: Record, plan: Plan, listener: Listener) -> str:
    job = pull_job.wait(record, listener)
    if job.stuck:
        cancel_job(record.id)
        message = f"job {record.id}, which was to pull the image, cannot start: {job.reason}."
        raise ServiceError(
            Problem(message, "It was cancelled. If this machine can pull, write  pull_on: login")
        )
    if job.state == "succeeded" or (job.state == "failed" and job.exit_code):
        return _result(plan, job.exit_code or 0, record.read(PULLED), where="a compute node")
    message = (
        f"job {record.id}, which pulls the image, is {job.state}: {job.reason or 'it has not pulled it'}."
    )
    raise ServiceError(Problem(message, f"See why with:  ngcflow explain {record.id}"))


def _result(plan: Plan, code: int, path: str, *, where: str) -> str:
    """The image's file, from what a pull's script has left."""
    if code:
        raise _failure(plan, code, where)
    if path.endswith(".sif"):
        cache.add_to_origin(path, sif_facts(path))
    return path


def _failure(plan: Plan, code: int, where: str) -> InputError | ServiceError:
    image = plan.image
    assert isinstance(image, ImageRef)
    if code == NO_TOOL:
        remedy = "Load its module in the site's setup, or change pull_on there."
        return fault(f"{tool_of(plan)} is not on the PATH of {where}.", remedy)
    if code == FAILED:
        return ServiceError(Problem(f"the pull of {_short(image)} failed, for the reason above."))
    return pull_failed(image, code)


def pull_failed(image: ImageRef, code: int) -> ServiceError:
    remedy = "Its own message is above. If the disk is full, see `ngcflow cache prune`."
    return ServiceError(Problem(f"the pull of {_short(image)} failed, with exit code {code}.", remedy))


def _short(image: ImageRef) -> str:
    return short_digests(str(image))
