"""Waiting for a version of a service, with the output of its replicas."""

from __future__ import annotations

import math
import time
from contextlib import ExitStack, closing
from typing import Literal, NamedTuple

from ngcflow.jobs.following import Pace
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.logs import Logs, Write
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import Job, job_fields
from ngcflow.schedulers.common.rollout import Rollout, RolloutState

_LONGEST_PAUSE = 4.0
_LOG_PAUSE = 0.1
# A replica that is pending for this long is not about to get what another has just given up.
_ROOM_SECONDS = 15
# A volume that will never mount looks like a pull that is slow.
_PULL_SECONDS = 3600
Ending = Literal["healthy", "stuck", "late", "overtaken"]


class Waited(NamedTuple):
    ending: Ending
    state: RolloutState
    reason: str = ""


class _Clock:
    """Since when a version has stood as it does. Each replica that gets ready starts it anew."""

    def __init__(self) -> None:
        self._stage: tuple[int, bool, bool] | None = None
        self._since = 0.0
        self._most_ready = 0

    def seconds_in(self, state: RolloutState) -> float:
        # A replica that is ready only now and then must not put off the end for ever.
        self._most_ready = max(self._most_ready, state.ready)
        replica = state.replica
        stage = (self._most_ready, replica.state == "running", replica.node is None and not state.leaving)
        if stage != self._stage:
            self._stage, self._since = stage, time.monotonic()
        return time.monotonic() - self._since


class Waiter:
    def __init__(self, rollout: Rollout, record: Record, listener: Listener, write: Write | None) -> None:
        self._rollout = rollout
        self._record = record
        self._listener = listener
        self._write = write
        assert record.service
        self._startup: int = record.service["startup"]
        self._last_said = ""
        self._room_is_due = 0.0

    def wait(self, deadline: float = math.inf) -> Waited:
        pace = Pace(_LONGEST_PAUSE)
        clock = _Clock()
        logs: Logs | None = None
        with ExitStack() as stack:
            while True:
                is_late = time.monotonic() >= deadline
                if pace.is_due(time.monotonic()) or is_late:
                    state = self._rollout.look()
                    job = Job(self._record.id, self._record.name, **job_fields(state.replica))
                    waited = self._judged(state, clock, is_late)
                    if logs is None and self._write and state.place:
                        own = self._record._replace(place=state.place)
                        logs = stack.enter_context(
                            closing(own.control.logs(own, None, self._write, follow=True))
                        )
                if logs and waited and waited.ending == "stuck":
                    logs.write_rest(job)
                elif logs:
                    logs.write_new(job)
                if waited:
                    return waited
                time.sleep(_LOG_PAUSE)

    def _judged(self, state: RolloutState, clock: _Clock, is_late: bool) -> Waited | None:
        """None while it may still get there."""
        replica = state.replica
        reason = replica.reason or "it is not healthy yet"
        if state.is_overtaken:
            return Waited("overtaken", state, reason)
        if state.is_done and (is_late or not state.leaving):
            return Waited("healthy", state)
        if replica.stuck and not state.is_done:
            return Waited("stuck", state, reason)
        if is_late:
            return Waited("late", state, f"the time-out is over, and {reason}")
        self._say(_progress(state))
        if state.is_done or replica.state == "unknown":
            return None
        return self._judged_by_time(state, clock.seconds_in(state))

    def _judged_by_time(self, state: RolloutState, seconds: float) -> Waited | None:
        replica = state.replica
        if replica.state == "running" and replica.reason and seconds > self._startup:
            return Waited("late", state, "it did not become healthy within serve.startup")
        if replica.state == "pending" and not state.leaving:
            return self._while_pending(state, seconds)
        return None

    def _while_pending(self, state: RolloutState, seconds: float) -> Waited | None:
        """As for `run`, a first version may wait for as long as it takes."""
        rollout = self._rollout
        if not rollout.can_roll_back:
            return None
        least = _PULL_SECONDS if state.replica.node else 2 * _ROOM_SECONDS
        if seconds > max(self._startup, least):
            return Waited("late", state, f"it has waited too long, and {state.replica.reason}")
        if rollout.replaces_replicas and seconds > _ROOM_SECONDS and time.monotonic() > self._room_is_due:
            self._room_is_due = time.monotonic() + _ROOM_SECONDS
            rollout.make_room(self._listener)
        return None

    def _say(self, text: str) -> None:
        if text != self._last_said:
            self._listener.say(text)
            self._last_said = text


def _progress(state: RolloutState) -> str:
    replica = state.replica
    if state.is_done:
        return "Healthy. The other version is answering its last requests."
    if replica.state == "pending":
        return f"Waiting: {replica.reason}."
    if replica.state == "unknown":
        return f"Still waiting: {replica.reason}."
    if replica.reason:
        return f"Running on {replica.node}, but {replica.reason}."
    return f"Replicas that are healthy: {state.ready}."
