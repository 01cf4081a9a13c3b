"""From an earlier job, the request that repeats it, runs its failed copies, or resumes it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ngcflow.errors import Problem, fault
from ngcflow.jobs import folders, records
from ngcflow.jobs.lineage import Continuation, Lineage, family_of, lineage_of
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.preflight import expanded
from ngcflow.jobs.progress import Progress, progress_of
from ngcflow.jobs.record import WORKLOAD, Record
from ngcflow.jobs.request import Request, request_to_repeat
from ngcflow.workload import paths
from ngcflow.workload.arrays import Array, EveryPoint
from ngcflow.workload.hardware import site_of
from ngcflow.workload.overrides import Override, adds_to_its_field
from ngcflow.workload.sweep_arrays import array_of, common_settings, sweep_of
from ngcflow.workload.workload import Workload

_FAILED = ("failed", "timeout", "cancelled")
Indices = Sequence[int | None]


class EarlierJob:
    """A job, or one copy of it. Of `changes`, the overrides, the target and any site replace its own."""

    def __init__(self, name: str, changes: Request) -> None:
        self._record, self._index = records.find(name)
        self._lineage = lineage_of(self._record)
        self._request = self._with(changes)
        self._recorded = Request(self._record.path(WORKLOAD)).read()
        self._workload = self._request.read()
        self._require_the_same_lists()

    def to_repeat(self, listener: Listener) -> Request:
        """A job of its own, with new folders."""
        workload = _continuing(self._workload, None)
        if self._keeps_its_output():
            message = f"output has no {{id}}, so this job writes to the same folder as job {self._record.id}."
            listener.note(Problem(message, "To use another folder:  --set output=FOLDER"))
        if self._index is not None:
            self._require_the_same_sweep()
            workload = _only(workload, self._named())
        elif (
            self._recorded.sweep and workload.sweep != self._recorded.sweep and not self._array_is_overridden
        ):
            workload = _with_every_point(workload)  # The old numbers would stand for other values.
        return self._request.with_workload(workload)

    def to_rerun_failed(self, listener: Listener) -> Request | None:
        """None if no copy has failed."""
        family = family_of(self._lineage)
        copies = self._progress(family, listener)
        failed = [index for index, copy in copies.items() if copy.state in _FAILED]
        for (job_id, state, reason), indices in _left_alone(copies).items():
            message = f"this skips {_called(job_id, indices)}, whose state is {state}."
            if reason:
                message += f" That is because {reason}."
            listener.note(Problem(message, f"See:  ngcflow status {job_id}"))
        if not failed:
            self._say_nothing_is_left(copies, "is known to have failed", listener)
            return None
        request = self._continued(failed, family)
        listener.say(f"Running {_called(self._record.id, failed)} again.")
        return request

    def to_resume(self, listener: Listener) -> Request | None:
        """Of an array, the copies that are named, or else those that have not succeeded. None without any."""
        family = family_of(self._lineage)
        copies = self._progress(family, listener)
        _require_over(copies)
        indices = list(copies)
        if self._record.array and self._index is None and not self._array_is_overridden:
            indices = [index for index in copies if copies[index].state != "succeeded"]
        if not indices:
            self._say_nothing_is_left(copies, "is left to resume", listener)
            return None
        request = self._continued(indices, family)
        started = [index for index in indices if copies[index].has_started]
        self._check_checkpoints(request, started, listener)
        listener.say(f"Resuming {_called(self._record.id, indices)}.")
        return request

    def _with(self, changes: Request) -> Request:
        request = request_to_repeat(self._record.id, changes.overrides, changes.target)
        if changes.site is not None:
            request = request._replace(site=changes.site, target=changes.target)
        as_written = [Override(name, value, self._record.id) for name, value in self._lineage.unbound.items()]
        overrides = [*as_written, *changes.overrides]
        return request._replace(overrides=overrides, force=changes.force, offline=changes.offline)

    def _keeps_its_output(self) -> bool:
        output = self._workload.output
        if not output or output != self._recorded.output:
            return False
        if paths.NAME in output.variables and self._workload.name != self._recorded.name:
            return False
        names = output.variables
        return paths.JOB_ID not in names and not any(
            folders.differs_for_each_job(name, self._record) for name in names
        )

    @property
    def _array_is_overridden(self) -> bool:
        """With other copies, and not only with another limit."""
        array = self._workload.array
        if array is None or isinstance(array, EveryPoint):
            return False
        return any(change.key == "array" for change in self._request.overrides)

    def _named(self) -> Indices:
        """The copies that the user has named, in one way or the other."""
        array = self._workload.array
        if not array or not self._array_is_overridden:
            if self._index is None:
                return self._record.indices
            return [self._index]
        if self._index is not None:
            raise fault(f"{self._record.id}_{self._index} is one copy already.", "Leave out array.")
        return array.indices

    def _progress(self, family: Sequence[Record], listener: Listener) -> dict[int | None, Progress]:
        self._require_the_same_sweep()
        known = progress_of(family)
        named = self._named()
        for index in named:
            if index not in known:
                remedy = f"For other copies, in new folders:  ngcflow run --repeat {self._record.id}"
                raise fault(f"job {self._record.id} has no copy {index}.", remedy)
        if self._index is None and not self._array_is_overridden:
            self._note_other_failures(known, listener)
        return {index: known[index] for index in named}

    def _note_other_failures(self, known: Mapping[int | None, Progress], listener: Listener) -> None:
        """`last`, or a name, may mean a job that ran only some of the first one's copies."""
        own = set(self._record.indices)
        by_job: dict[str, list[int | None]] = defaultdict(list)
        for index, copy in known.items():
            if index not in own and copy.state in _FAILED:
                by_job[copy.job_id].append(index)
        for job_id, indices in by_job.items():
            message = (
                f"{_called(job_id, indices)} failed too, but job {self._record.id} does not include that."
            )
            listener.note(Problem(message, f"To run that again too:  ngcflow run --repeat {job_id} --failed"))

    def _require_the_same_lists(self) -> None:
        """One submission's record has its point's mounts or options among the others, so those would stay."""
        if self._record.parts or not self._recorded.sweep or not self._workload.sweep:
            return
        recorded = common_settings(self._recorded, array_of(self._recorded).first)
        sweep = sweep_of(self._workload)
        indices: Sequence[int] = range(sweep.size)
        if self._array_is_overridden or self._workload.sweep == self._recorded.sweep:
            indices = [index for index in array_of(self._workload).indices if index < sweep.size]
        for key in filter(adds_to_its_field, recorded):
            if any(sweep.point(index).get(key) != recorded[key] for index in indices):
                message = f"job {self._record.id} cannot run copies that have other {key} than its own."
                raise fault(
                    message, "Repeat the job that had the whole sweep, or run the workload's own file."
                )

    def _require_the_same_sweep(self) -> None:
        if self._workload.sweep != self._recorded.sweep:
            message = "the sweep cannot be changed here, as the copies' numbers would then mean other values."
            raise fault(
                message, f"Leave the sweep as it is, or start over:  ngcflow run --repeat {self._record.id}"
            )

    def _continued(self, indices: Indices, family: Sequence[Record]) -> Request:
        workload = folders.in_the_same_folders(self._workload, self._record, self._lineage)
        lineage = self._lineage._replace(unbound=folders.as_written(self._workload, workload))
        workload = _only(_continuing(workload, lineage), indices)
        continuation = Continuation(lineage, indices, frozenset(record.id for record in family))
        return self._request.with_workload(workload)._replace(continuation=continuation)

    def _say_nothing_is_left(
        self, copies: Mapping[int | None, Progress], what: str, listener: Listener
    ) -> None:
        name = _called(self._record.id, [self._index])
        text = f"Nothing of {name} {what}, so nothing is submitted."
        others = {copy.job_id for copy in copies.values() if copy.state == "succeeded"} - {self._record.id}
        if others:
            text += f" What had failed has since succeeded, in {', '.join(sorted(others))}."
        listener.say(text)

    def _check_checkpoints(self, request: Request, started: Indices, listener: Listener) -> None:
        """Without its checkpoint, a job would begin again in silence."""
        workload, job_id = request.read(), self._record.id
        anew = f"To run it from the start:  ngcflow run --repeat {job_id}"
        if not workload.output:
            if not _has_another_lasting_folder(workload, request):
                message = f"job {job_id} had no output, nor another folder that could have kept a checkpoint."
                raise fault(message, f"Give the workload an output.\n{anew}")
            message = f"job {job_id} had no output, so only a checkpoint under code, home or a mount is left."
            listener.note(Problem(message))
            return
        if request.force or not (self._record.is_local or self._record.is_batch):
            return
        for index in started:
            folder = expanded(workload.output.bind(paths.INDEX, str(index)))
            if folder and not os.path.isdir(folder):
                remedy = f"If only the compute nodes have it, add --force.\n{anew}"
                raise fault(f"{folder} does not exist, so job {job_id} has no checkpoint there.", remedy)


def _has_another_lasting_folder(workload: Workload, request: Request) -> bool:
    mounts = [*workload.mounts, *site_of(request.site).settings.get("mounts", ())]
    return bool(workload.code or workload.home) or any(not mount.read_only for mount in mounts)


def _require_over(copies: Mapping[int | None, Progress]) -> None:
    for index, copy in copies.items():
        if not copy.may_run:
            continue
        state: str = copy.state
        if copy.reason:
            state += f", as {copy.reason}"
        message = f"{_called(copy.job_id, [index])} may still write to those folders: its state is {state}."
        remedy = f"Wait for its end, or stop it:  ngcflow cancel {copy.job_id}"
        if copy.state == "unknown":
            remedy = f"Try again in a few minutes, or look:  ngcflow status {copy.job_id}"
        if index is not None:
            remedy += f"\nFor only the copies that have failed:  ngcflow run --repeat {copy.job_id} --failed"
        raise fault(message, remedy)


def _left_alone(copies: Mapping[int | None, Progress]) -> Mapping[tuple[str, str, str | None], Indices]:
    """The copies that are active or unknown, by their job, their state and its reason."""
    groups: dict[tuple[str, str, str | None], list[int | None]] = defaultdict(list)
    for index, copy in copies.items():
        if copy.state not in (*_FAILED, "succeeded"):
            groups[copy.job_id, copy.state, copy.reason].append(index)
    return groups


def _called(job_id: str, indices: Indices) -> str:
    numbers = [index for index in indices if index is not None]
    if not numbers:
        return f"job {job_id}"
    if len(numbers) == 1:
        return f"copy {numbers[0]} of job {job_id}"
    if len(numbers) <= 10:
        return f"copies {', '.join(map(str, numbers))} of job {job_id}"
    return f"copies {Array.of(numbers)} of job {job_id}"


def _only(workload: Workload, indices: Indices) -> Workload:
    numbers = [index for index in indices if index is not None]
    if not numbers:
        return workload
    at_once = None
    if workload.array:
        at_once = workload.array.limit
    return replace(workload, array=Array.of(numbers, at_once))


def _with_every_point(workload: Workload) -> Workload:
    """Of its `array`, only the limit stays."""
    if workload.sweep and workload.array:
        return replace(workload, array=EveryPoint(0, 0, 1, workload.array.limit))
    return replace(workload, array=None)


def _continuing(workload: Workload, lineage: Lineage | None) -> Workload:
    """With frozen code, a job that continues another gets that one's /code folder."""
    frozen = {key: value for key, value in (workload.frozen or {}).items() if key != "continues"}
    if lineage and workload.code and not workload.live:
        frozen["continues"] = lineage.first
    return replace(workload, frozen=frozen or None)
