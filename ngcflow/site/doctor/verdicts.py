"""What one check says."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ngcflow.errors import NgcflowError, Problem
from ngcflow.site.doctor.report import CheckStatus


class CheckVerdict(NamedTuple):
    status: CheckStatus
    summary: str
    remedy: str = ""
    on_node_hint: str = ""
    """The part of the summary or remedy that advises --on-node. A report that has a job leaves it out."""

    def without_hint(self) -> CheckVerdict:
        summary = self.summary.replace(self.on_node_hint, "")
        remedy = self.remedy.replace(self.on_node_hint, "")
        return CheckVerdict(self.status, summary, remedy)


Verdicts = Iterable[CheckVerdict]


def passed(summary: str) -> CheckVerdict:
    return CheckVerdict("pass", summary)


def warned(summary: str, remedy: str) -> CheckVerdict:
    return CheckVerdict("warn", summary, remedy)


def failed(summary: str, remedy: str) -> CheckVerdict:
    return CheckVerdict("fail", summary, remedy)


def skipped(summary: str, on_node_hint: str = "") -> CheckVerdict:
    return CheckVerdict("skip", summary, on_node_hint, on_node_hint)


def failed_or_warned(summary: str, remedy: str, *, is_fatal: bool) -> CheckVerdict:
    if is_fatal:
        return failed(summary, remedy)
    return warned(summary, remedy)


def from_problem(problem: Problem, status: CheckStatus = "fail") -> CheckVerdict:
    """Leave out of the remedy what holds only for `run`."""
    lines = problem.remedy.replace(" Nothing was submitted.", "").splitlines()
    remedy = "\n".join(line for line in lines if "--force" not in line)
    return CheckVerdict(status, problem.message.rstrip("."), remedy or "Fix that, and run doctor again.")


def from_error(error: NgcflowError, status: CheckStatus = "fail") -> CheckVerdict:
    return from_problem(error.problems[0], status)


def or_passed(objections: Verdicts, summary: str) -> list[CheckVerdict]:
    """Return the objections, or a pass if there are none."""
    return list(objections) or [passed(summary)]
