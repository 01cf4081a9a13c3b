"""The state of a job, and of each copy of an array."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ngcflow.jobs.code.describing import JobCode

State = Literal["pending", "running", "succeeded", "failed", "cancelled", "timeout", "unknown"]
ENDED = ("succeeded", "failed", "cancelled", "timeout")
ACTIVE = ("pending", "running")
# An array is in the first of these states that one of its copies is in.
_PRECEDENCE = ("running", "pending", "unknown", "failed", "timeout", "cancelled", "succeeded")
_IN_AN_OUTCOME = ("state", "exit_code", "reason", "stuck", "node", "started", "ended", "index")


@dataclass(frozen=True)
class Slowdown:
    """Why a running job is slower than it could be."""

    id: str
    summary: str
    fix: str


@dataclass(frozen=True)
class Copy:
    """One copy of an array. Times are in ISO 8601."""

    state: State
    exit_code: int | None = None
    reason: str | None = None
    stuck: bool = False
    """It is pending, and will stay so until somebody acts."""
    node: str | None = None
    started: str | None = None
    ended: str | None = None
    index: int | None = None
    refused: bool = False
    """It is stuck because Kubernetes will not admit its pods."""
    output: str | None = None
    """Its `output` folder."""
    gpus: float | None = None
    """On all of its nodes. A share or a MIG slice counts as its part of a GPU."""
    seconds: int | None = None
    """How long it has run, over all attempts."""
    gpu_hours: float | None = None
    restarts: int | None = None
    settings: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Its values in a sweep."""
    ports: tuple[int, ...] = ()
    """Those that it has on its node while it runs."""
    silent_seconds: int | None = None
    """While it runs: how long ago any of its nodes last wrote to the log."""
    warnings: tuple[Slowdown, ...] = ()


@dataclass(frozen=True)
class Job:
    """A launch and its state. Times are in ISO 8601."""

    id: str
    name: str
    state: State
    exit_code: int | None = None
    reason: str | None = None
    stuck: bool = False
    node: str | None = None
    started: str | None = None
    ended: str | None = None
    submitted: str | None = None
    target: str | None = None
    image: str | None = None
    scheduler_id: str | None = None
    folder: str = ""
    """Where its record is."""
    copies: tuple[Copy, ...] = ()
    usage: Mapping[str, str] = field(default_factory=dict)
    healthy: bool | None = None
    """Whether a service answers its health check; None for a job."""
    address: str | None = None
    """A running service's URL."""
    in_doubt: bool = False
    """It, or a copy, is unknown only for now: its scheduler is silent, or it may still be on its way."""
    refused: bool = False
    """Kubernetes has taken it, but will not admit any of its pods."""
    output: str | None = None
    """Its `output` folder; for an array, `{index}` stands for a copy's number."""
    gpus: float | None = None
    """On all of its nodes; for an array, those of one copy. A share or a MIG slice counts as its part."""
    seconds: int | None = None
    """How long it has run. This and the next two are sums over its attempts and its copies."""
    gpu_hours: float | None = None
    restarts: int | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    """The values of the one copy of a sweep that it stands for."""
    ports: tuple[int, ...] = ()
    """Those that it has on its node while it runs."""
    code: JobCode | None = None
    silent_seconds: int | None = None
    """From `list_jobs`, while it runs: how long its log has not grown; for an array, the longest."""
    warnings: tuple[Slowdown, ...] = ()


class ContainerRun(NamedTuple):
    """One run of one container, as a scheduler shows it. Times are in seconds since 1970."""

    copy: int | None
    slot: str
    """The runs of one slot take each other's place, as those of one node do."""
    started: int | None
    ended: int | None
    restarts: int = 0
    """Those that it had in place, without giving up its GPUs."""


class JobReport(NamedTuple):
    """What a scheduler says of one job."""

    copies: Mapping[int | None, Copy]
    """By index, or under None for all. Empty if it does not have the job."""
    scheduler_id: str | None = None
    usage: Mapping[str, str] = {}
    healthy: bool | None = None
    """Only from a scheduler that itself checks a service."""
    address: str | None = None
    doubt: str | None = None
    """Why a copy that is missing may exist all the same, as when the scheduler did not answer."""
    may_be_elsewhere: bool = False
    """Another cluster may have been asked than the one that took the job."""
    runs: Mapping[str, ContainerRun] | None = None
    """By a name that no other run has. Only from a scheduler whose jobs do not note their own attempts."""
    least_restarts: int = 0
    """Those that it has counted, though it may no longer show their runs."""
    image: str | None = None
    """That of a service, which may have been updated from another machine."""


def name_of(job: Job | str) -> str:
    if isinstance(job, Job):
        return job.id
    return job


def only_copy(job: Job, index: int | None) -> Job:
    """The job as if it were that one copy of its array."""
    for copy in job.copies:
        if copy.index == index:
            return replace(job, copies=(copy,), **job_fields(copy))
    return job


def check_copy(copy: Copy) -> Copy:
    """For one made of values from outside. Raises ValueError if any is not of its kind."""
    texts = (copy.reason, copy.node, copy.started, copy.ended)
    is_sound = (
        copy.state in _PRECEDENCE
        and isinstance(copy.stuck, bool)
        and (copy.silent_seconds, copy.warnings) == (None, ())
        and all(isinstance(number, int | None) for number in (copy.exit_code, copy.index))
        and all(isinstance(text, str | None) for text in texts)
    )
    if not is_sound:
        raise ValueError(copy)
    for text in filter(None, (copy.started, copy.ended)):
        if not text.endswith("Z") or not datetime.fromisoformat(text[:-1] + "+00:00").tzinfo:
            raise ValueError(text)
    return copy


def whole_of(copies: Sequence[Copy]) -> Copy:
    worst = min(copies, key=lambda copy: (_PRECEDENCE.index(copy.state), not copy.stuck))
    if len(copies) == 1:
        return worst
    starts = [copy.started for copy in copies if copy.started]
    ends = [copy.ended for copy in copies if copy.ended]
    if any(copy.state not in ENDED for copy in copies):
        ends = []
    return replace(
        worst,
        started=min(starts, default=None),
        ended=max(ends, default=None),
        index=None,
        refused=worst.refused and not starts,
    )


def json_fields(state: Job | Copy) -> dict[str, Any]:
    """The keys that `status --json` prints."""
    fields = {name: value for name, value in vars(state).items() if name != "refused"}
    fields["warnings"] = [asdict(warning) for warning in state.warnings]
    if isinstance(state, Job):
        fields["copies"] = [json_fields(copy) for copy in state.copies]
        fields["code"] = asdict(state.code) if state.code else None
    return fields


def outcome_fields(copy: Copy) -> dict[str, Any]:
    """The keys that a record keeps. The others follow from its files."""
    return {name: getattr(copy, name) for name in _IN_AN_OUTCOME}


def job_fields(copy: Copy) -> dict[str, Any]:
    """The fields that a Job takes from the copy that stands for it."""
    return {name: value for name, value in vars(copy).items() if name != "index"}


def first_node(nodes: str) -> str:
    """Of a list such as gpu[07-09,12]."""
    return re.sub(r"\[(\d+)[^\]]*\]", r"\1", nodes).split(",")[0]


def node_names(nodes: str) -> list[str]:
    """All of a list such as gpu[07-09,12],cpu1."""
    names = []
    for entry in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", nodes):
        ranged = re.fullmatch(r"([^\[]*)\[([0-9,-]+)\](.*)", entry)
        if not ranged:
            names.append(entry)
            continue
        before, ranges, after = ranged.groups()
        for span in ranges.split(","):
            width = len(span.partition("-")[0])
            for number in indices_in(span):
                names += node_names(f"{before}{number:0{width}}{after}")
    return names


def stamp(seconds: float | str | None) -> str | None:
    """None for what is no time, such as Slurm's N/A."""
    try:
        moment = time.gmtime(float(seconds or ""))
    except (ValueError, OverflowError, OSError):
        return None
    if not 1970 <= moment.tm_year < 9999:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment)


def seconds_of(text: str | None) -> int | None:
    """The reverse of `stamp`."""
    if not text:
        return None
    return int(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp())


def indices_in(ranges: str) -> list[int]:
    """Those of a list such as 1,3-9:2."""
    indices: list[int] = []
    for part in filter(None, ranges.partition("%")[0].strip("[]").split(",")):
        span = re.fullmatch(r"([0-9]{1,7})(?:-([0-9]{1,7}))?(?::([1-9][0-9]{0,6}))?", part)
        if span:
            first, last, step = span.groups()
            indices += range(int(first), int(last or first) + 1, int(step or 1))
    return indices
