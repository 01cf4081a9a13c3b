"""The sequence of a deploy. The cluster alone says what is deployed, so any machine can update it."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, Literal

from ngcflow import interrupts
from ngcflow.errors import Inconclusive, InputError, NgcflowError, Problem, Unreachable, fault
from ngcflow.images.reference import ImageRef
from ngcflow.jobs import recording, records
from ngcflow.jobs.adopting import adopt, records_at
from ngcflow.jobs.code.freezing import provide_code
from ngcflow.jobs.code.versions import freeze_version
from ngcflow.jobs.deploying.waiting import Waited, Waiter
from ngcflow.jobs.following import deadline_after
from ngcflow.jobs.launch import check_and_fix
from ngcflow.jobs.listener import Listener, OnNote
from ngcflow.jobs.logs import Write
from ngcflow.jobs.packages.installing import install
from ngcflow.jobs.record import Record
from ngcflow.jobs.refusals import Rejected
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import Copy, Job, outcome_fields, stamp
from ngcflow.jobs.status import observe
from ngcflow.jobs.submission import Submission, plan_request
from ngcflow.schedulers.common.rollout import Rollout
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site
from ngcflow.workload.workload import Source, Workload

_EXIT_CODES = {"healthy": 0, "late": 124, "stuck": 125, "overtaken": Inconclusive.exit_code}
# An update tells of its own room, where a job's check would say that it must wait.
_OF_ROOM = ("gpus", "cpus", "memory", "nodes")


@dataclass(frozen=True)
class DeployResult:
    outcome: Literal["created", "updated", "unchanged", "failed"]
    exit_code: int
    job: Job
    """The service as it is now. After a roll-back, that is the old version."""
    reason: str | None = None
    """Why it has failed."""
    rolled_back: bool = False
    failed_job: Job | None = None
    """The version that has failed, for `explain_job` and `read_log`."""


def deploy_workload(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    log: BinaryIO | None = None,
    timeout: float | None = None,
    allow_floating: bool = False,
    force: bool = False,
    offline: bool = False,
    on_note: OnNote = None,
) -> DeployResult:
    """Create or update a service under a lasting name, and wait until it is healthy, as `deploy` does.

    An update that fails, or is not healthy after `timeout` seconds, is rolled back, and the `outcome`
    says so. The output of the new replicas is copied to `log`.
    """
    request = Request(workload, site, target, (), allow_floating, force, offline)
    return deploy(request, Listener(on_note), log.write if log else None, timeout)


def deploy(request: Request, listener: Listener, write: Write | None, timeout: float | None) -> DeployResult:
    """Raises Inconclusive if the cluster may have been changed, and any other error only if it has not."""
    deadline_after(timeout)  # A bad one is refused before anything is done.
    submission = plan_request(request, listener, lasting=True)
    _require_a_service(submission.plan)
    with records.locked(f"deploy.{submission.plan.name}"):
        submission = _with_fixed_inputs(submission, listener)
        rollout = submission.control.rollout(submission.plan)
        submission = rollout.prepare(submission)
        if rollout.change != "unchanged":
            findings = submission.control.check(submission)
            findings.raise_errors()
            is_new = rollout.change == "created"
            listener.note(*(note for note in findings.notes if is_new or note.field not in _OF_ROOM))
        provide_code(submission)
        return _Deploy(submission, rollout, listener).run(write, timeout)


def _require_a_service(plan: Plan) -> None:
    if not plan.scheduler.keeps_services:
        message = f"deploy needs Kubernetes: {plan.target.name} cannot update a service in place."
        remedy = (
            "Start the service with `ngcflow run`. To replace it, with downtime:  "
            f"ngcflow cancel {plan.name}, and run it again.\n"
            "For Kubernetes, give its --site, or --target k8s."
        )
        raise fault(message, remedy)
    if not plan.service:
        raise fault(
            f"{plan.name} is a job, and not a service.", "Add serve to the workload, or use `ngcflow run`."
        )


def _with_fixed_inputs(submission: Submission, listener: Listener) -> Submission:
    submission, image, _ = check_and_fix(submission, listener, asks_for_a_share=False)
    pinned = submission.plan.workload.image
    request = submission.request
    if isinstance(pinned, ImageRef) and not pinned.digest and not (request.force or request.offline):
        message = (
            f"the digest of {pinned} is not known. A tag can move, so a roll-back might get another image."
        )
        raise Unreachable(Problem(message, "Write the image with its digest. To deploy the tag:  --force"))
    return install(freeze_version(submission, listener), image, listener)


class _Deploy:
    """Each version has a record. An update's is written last, as the old one has the name until then."""

    def __init__(self, submission: Submission, rollout: Rollout, listener: Listener) -> None:
        self._submission = submission
        self._rollout = rollout
        self._listener = listener
        self._name = submission.plan.name
        self._new = recording.new_record(submission, rollout.place)
        self._old = adopt(rollout.found) if rollout.found else None

    def run(self, write: Write | None, timeout: float | None) -> DeployResult:
        rollout = self._rollout
        if not self._old:
            self._end_others(Copy("cancelled", reason="it was deleted from the cluster"))
            self._create_record(self._new)
        elif rollout.replaces_replicas:
            rollout.keep_evidence(self._old)
        self._new = self._new._replace(scheduler_id=rollout.place["name"])
        is_applied = False
        try:
            with interrupts.delayed():
                rollout.apply(self._listener)
                is_applied = True
                if not self._old:
                    records.update(self._new)
            self._say_what_is_done()
            waiter = Waiter(rollout, self._new, self._listener, write if rollout.replaces_replicas else None)
            waited = waiter.wait(deadline_after(timeout))
        except KeyboardInterrupt:
            self._after_ctrl_c()
            raise
        except NgcflowError as error:
            if isinstance(error, Rejected) and not is_applied:
                records.discard(self._new)
                raise
            raise self._lost_sight(error) from None
        try:
            return self._conclude(waited, timeout)
        except NgcflowError as error:
            raise self._lost_sight(error) from None

    def _say_what_is_done(self) -> None:
        if self._rollout.change == "created":
            self._listener.say(f"Creating service {self._name}.")
        elif self._rollout.change == "updated":
            self._listener.say(f"Updating service {self._name}.")

    def _lost_sight(self, error: NgcflowError) -> Inconclusive:
        message = f"service {self._name} may be only partly updated."
        remedy = f"Check it with `ngcflow status {self._name}`. To finish the update, deploy it again."
        return Inconclusive(*error.problems, Problem(message, remedy))

    def _after_ctrl_c(self) -> None:
        if self._rollout.change == "updated" and self._rollout.can_roll_back:
            with suppress(NgcflowError), interrupts.delayed():
                if not self._rollout.look().is_overtaken:
                    self._rollout.roll_back()
                    self._listener.say(f"Service {self._name} is going back to its old version.")
                return
        self._listener.say(
            f"Service {self._name} is left as it is. Check it with:  ngcflow status {self._name}"
        )

    def _conclude(self, waited: Waited, timeout: float | None) -> DeployResult:
        rollout = self._rollout
        code = _EXIT_CODES[waited.ending]
        current = self._old or self._new
        if waited.ending == "overtaken":
            return DeployResult("failed", code, _job_of(current), f"{waited.reason} in the meantime")
        if code and rollout.change == "updated" and rollout.can_roll_back:
            return self._roll_back(waited, current, timeout)

        rollout.finish(self._listener)
        if rollout.change != "unchanged":
            current = self._take_the_name(waited)
        job = _job_of(current)
        if code:
            return DeployResult("failed", code, job, waited.reason, failed_job=job)
        return DeployResult(rollout.change, 0, job)

    def _take_the_name(self, waited: Waited) -> Record:
        place = {
            key: value for key, value in (waited.state.place or self._new.place).items() if key != "version"
        }
        record = self._new._replace(place=place)
        if not self._old:
            return records.update(record)
        try:
            self._create_record(record)
        except InputError as error:
            self._listener.note(
                Problem(f"the new version has no record: {error.problems[0].source} cannot be written.")
            )
            return self._old
        self._end_others(Copy("cancelled", reason=f"version {record.id} has replaced it"))
        return record

    def _roll_back(self, waited: Waited, old: Record, timeout: float | None) -> DeployResult:
        rollout = self._rollout
        failed = self._new._replace(place=waited.state.place or self._new.place)
        replica = waited.state.replica
        end = Copy("failed", reason=waited.reason, node=replica.node, started=replica.started, ended=_now())
        ended = failed._replace(outcome=[outcome_fields(end)])
        try:
            # It is over from the start, so that it can never pass for the service.
            with suppress(InputError):
                self._create_record(ended)
                rollout.keep_evidence(failed)
        finally:
            with interrupts.delayed():
                rollout.roll_back()
        self._listener.say(f"The new version has failed, as {waited.reason}.\nGoing back to the old one.")
        if timeout is not None and old.service:
            timeout = max(timeout, old.service["startup"])
        if Waiter(rollout, old, self._listener, None).wait(deadline_after(timeout)).ending != "overtaken":
            rollout.after_rolling_back()
        code = _EXIT_CODES[waited.ending]
        return DeployResult(
            "failed", code, _job_of(old), waited.reason, rolled_back=True, failed_job=_job_of(ended)
        )

    def _create_record(self, record: Record) -> None:
        artifact = self._submission.artifact
        records.create(record, {artifact.filename: artifact.text, **recording.input_files(self._submission)})

    def _end_others(self, end: Copy) -> None:
        for record in records_at(self._new):
            if record.id != self._new.id and not record.outcome:
                fields = {**outcome_fields(end), "started": stamp(record.created), "ended": _now()}
                records.update(record, outcome=[fields])


def _now() -> str | None:
    return stamp(time.time())


def _job_of(record: Record) -> Job:
    return observe([record])[0]
