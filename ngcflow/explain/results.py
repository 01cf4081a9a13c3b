"""What a diagnosis gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ngcflow.jobs.states import Job


@dataclass(frozen=True)
class LogLine:
    line: str
    """Its text, without secrets; of a long one, a part."""
    source: str
    """The log's path; or `scheduler`, for what is known of the job from outside."""
    line_number: int | None


@dataclass(frozen=True)
class Cause:
    """One thing that went wrong, the line that shows it, and what to do."""

    id: str
    summary: str
    fix: str
    line: str
    source: str
    line_number: int | None
    alternatives: tuple[str, ...] = ()
    """The ids of other causes that the line fits."""
    test: str | None = None
    """How to tell whether it is this cause, where the log leaves that open."""
    against: LogLine | None = None
    """The line that contradicts it."""


@dataclass(frozen=True)
class Failure:
    """The process that failed first. What the log does not say of it is None."""

    rank: int | None
    host: str | None
    exit_code: int | None
    """As its launcher reports it, so negative for a signal."""
    exception: str | None
    frame: str | None
    """Where the exception was raised, as in `/code/train.py:7, in main`."""
    own_frame: str | None
    """The innermost frame outside any installed package."""
    source: str
    line_number: int | None


@dataclass(frozen=True)
class Explanation:
    verdict: Literal["explained", "unexplained", "clean"]
    """`unexplained`: no rule matches a failure, or the log is empty or incomplete."""
    causes: tuple[Cause, ...] = ()
    """Likeliest first."""
    lines: tuple[LogLine, ...] = ()
    """Where no cause is strong: the lines that look like errors, or else the last ones.

    If a job's log is incomplete, a last line says why.
    """
    job: Job | None = None
    failure: Failure | None = None
    contradicted: tuple[Cause, ...] = ()
    """Causes that one line points to and another speaks against."""
    evidence: tuple[str, ...] = ()
    """Of a job that runs or has stalled: how its ranks and its GPUs stand."""
    next_step: str | None = None
    """Where there is no cause: what to try, by how the first process failed."""
    guess: Cause | None = None
    """What an error's words or origin suggest, where no rule knows it. It is often wrong."""
