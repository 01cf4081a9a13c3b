"""Why a job failed: from a log, from a job's record, or from the refusal of one that never started."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO, Literal, cast

from ngcflow.errors import InputError, NgcflowError, NotFound, Problem
from ngcflow.explain import advice, jobs, ranking, stalls
from ngcflow.explain.first_failure import FirstFailure, first_failure
from ngcflow.explain.lines import Line
from ngcflow.explain.next_steps import next_step
from ngcflow.explain.results import Cause, Explanation, Failure, LogLine
from ngcflow.explain.rules import load_rules
from ngcflow.explain.scanner import RuleScanner
from ngcflow.jobs import parts, records, status
from ngcflow.jobs.states import Job, name_of, only_copy
from ngcflow.logfiles import read_blocks, source_name
from ngcflow.redaction import MASK, redacted
from ngcflow.schedulers import all_schedulers

if TYPE_CHECKING:
    from ngcflow.jobs.request import Request

MESSAGE = "message"
"""The source of a line that is from an error message."""
Path = str | os.PathLike[str]
Log = Path | BinaryIO
_MAX_LINE_WIDTH = 400
_LAST_LINES = 5


def explain_log(log: Log | Iterable[Log], *, rules: Path | Iterable[Path] = ()) -> Explanation:
    """The causes that a log shows: a path, `-` or a binary file; or several, as from the nodes of one job."""
    scanner = _scanner(rules)
    for one_log in _as_logs(log):
        scanner.read(read_blocks(one_log, keep_returns=True), source_name(one_log))
    return _explanation(scanner)


def explain_job(job: Job | str, *, rules: Path | Iterable[Path] = ()) -> Explanation:
    """From all its logs, its record and its scheduler. Of an array, the first copy that went wrong."""
    scanner = _scanner(rules)
    record, index = records.find(name_of(job))
    (whole,) = status.observe([record])
    job = only_copy(whole, index)
    if job.state == "succeeded":
        return Explanation("clean", job=job)
    if index is None:
        index = jobs.copy_to_explain(job)
    record = parts.holder_of(record, index)
    job = parts.seen_from(record, only_copy(job, index))
    why_incomplete = jobs.scan_logs(scanner, record, index, job)
    jobs.add_facts(scanner, record, index, job)
    secrets = jobs.secrets_of(record)
    was_restarted = jobs.was_restarted(record, index)
    found = _explanation(scanner, job, secrets, advice.settings_of(record), was_restarted=was_restarted)
    found = stalls.with_evidence(found, record, index, job)
    causes = tuple(advice.with_commands(cause, record, whole, index) for cause in found.causes)
    found = replace(found, causes=causes)
    if why_incomplete:
        return _with_incomplete_log(found, why_incomplete)
    return found


def explain_named(names: Sequence[str], *, rules: Iterable[Path] = ()) -> Explanation:
    """Files, or else one job. A folder does not hide the job of its name."""
    name = names[0]
    if len(names) > 1 or name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return explain_log(names, rules=rules)
    try:
        records.find(name)
    except NotFound as error:
        if os.path.isdir(name) or "/" in name or "\0" in name:
            return explain_log(name, rules=rules)
        if isinstance(error, records.NoSuchCopy):
            raise
        raise InputError(Problem(f'there is no file or job "{name}".', error.problems[0].remedy)) from None
    return explain_job(name, rules=rules)


def explain_refusal(error: NgcflowError, request: Request | None = None) -> Explanation:
    """For a launch that failed before its job began. With the request, a vague refusal may be made exact."""
    if all(problem.field and problem.remedy for problem in error.problems):
        return Explanation("unexplained")  # ngcflow's own checks have said it all.
    message = "\n".join(problem.message for problem in error.problems)
    scanner = _scanner(())
    blocks = read_blocks(io.BytesIO(message.encode(errors="replace")), keep_returns=True)
    scanner.read(blocks, MESSAGE, first=None)
    if request and request.workload != "-":  # stdin cannot be read again.
        for scheduler in all_schedulers():
            scanner.read_facts(scheduler.control.explain_refusal(request, message), MESSAGE)
    return _explanation(scanner)


def _as_logs(log: Log | Iterable[Log]) -> list[Log]:
    # An open file is iterable too.
    if isinstance(log, str | os.PathLike) or hasattr(log, "read"):
        return [cast("Log", log)]
    return list(log)


def _scanner(rules: Path | Iterable[Path]) -> RuleScanner:
    if isinstance(rules, str | os.PathLike):
        rules = [rules]
    return RuleScanner(load_rules(rules))


def _explanation(
    scanner: RuleScanner,
    job: Job | None = None,
    secrets: Sequence[str] = (),
    settings: Collection[str] = (),
    *,
    was_restarted: bool = False,
) -> Explanation:
    has_failed = job is not None and (job.stuck or job.state not in ("pending", "running"))
    failure = first_failure(scanner.endings)
    hits, guess = ranking.causes_and_guess(
        scanner, failure, has_failed=has_failed, was_restarted=was_restarted
    )
    contradicted = _contradicted(scanner, hits, secrets, settings)
    verdict: Literal["explained", "unexplained", "clean"] = "clean"
    if hits:
        verdict = "explained"
        lines = _lines_beside(hits[0], scanner)
    else:
        error_lines = ranking.likeliest_lines(scanner)
        is_empty = job is None and not scanner.ends
        if error_lines or has_failed or contradicted or failure or guess or is_empty:
            verdict = "unexplained"
        lines = error_lines or scanner.last_lines()[-_LAST_LINES:]
    if job and job.reason:
        job = replace(job, reason=_without_secrets(job.reason, secrets))
    return Explanation(
        verdict,
        tuple(_cause(hit, secrets, settings) for hit in hits),
        tuple(_log_line(line, secrets) for line in lines),
        job,
        _failure(failure, secrets),
        contradicted,
        next_step=_next_step(hits, failure, secrets),
        guess=guess and _cause(guess, secrets, settings),
    )


def _next_step(hits: list[ranking.Hit], failure: FirstFailure | None, secrets: Sequence[str]) -> str | None:
    if hits or failure is None:
        return None
    return _without_secrets(next_step(failure), secrets)


def _contradicted(
    scanner: RuleScanner, hits: list[ranking.Hit], secrets: Sequence[str], settings: Collection[str]
) -> tuple[Cause, ...]:
    """A line that a cause accounts for is left out."""
    by_id: dict[str, Cause] = {}
    for hit, against in ranking.contradictions_in(scanner):
        if not any(hit.line.is_same_line(other.line) for other in hits):
            cause = replace(_cause(hit, secrets, settings), against=_log_line(against, secrets))
            by_id.setdefault(cause.id, replace(cause, test=hit.rule.test or None))
    return tuple(by_id.values())


def _failure(first: FirstFailure | None, secrets: Sequence[str]) -> Failure | None:
    if first is None:
        return None

    def shown(text: str) -> str:
        return _log_line(first.line._replace(text=text), secrets).line

    failure = Failure(first.rank, None, None, None, None, None, first.line.source, first.line.number)
    if first.exit:
        failure = replace(failure, host=first.exit.host and shown(first.exit.host), exit_code=first.exit.code)
    if first.raised:
        failure = replace(failure, exception=shown(first.raised.text))
    if first.raised and first.raised.frames:
        failure = replace(failure, frame=shown(first.raised.frames[-1].text))
    if first.raised and first.raised.own_frame:
        failure = replace(failure, own_frame=shown(first.raised.own_frame.text))
    return failure


def _with_incomplete_log(found: Explanation, reason: str) -> Explanation:
    """The part that was not read may hold an error, so the job cannot be called clean."""
    note = LogLine(f"The log is incomplete: {reason}.", jobs.SCHEDULER, None)
    if found.verdict == "clean":
        found = replace(found, verdict="unexplained")
    return replace(found, lines=(*found.lines, note))


def _lines_beside(first: ranking.Hit, scanner: RuleScanner) -> list[Line]:
    """Beside a weak cause, the logs' other errors may say more."""
    if first.rule.rank not in ("warning", "vague"):
        return []
    lines = ranking.likeliest_lines(scanner)
    return [line for line in lines if not line.is_same_line(first.line) and line.source != jobs.SCHEDULER]


def _cause(hit: ranking.Hit, secrets: Sequence[str], settings: Collection[str]) -> Cause:
    rule = hit.rule
    shown = _log_line(hit.line, secrets)
    fix = advice.fix_for(rule, settings)
    summary = advice.summary_for(rule, shown.line)
    cause = Cause(rule.id, summary, fix, shown.line, shown.source, shown.line_number)
    # A test that is there for a contradiction is not needed without one.
    if rule.alternatives or not rule.against:
        cause = replace(cause, alternatives=rule.alternatives, test=rule.test or None)
    return cause


def _log_line(line: Line, secrets: Sequence[str]) -> LogLine:
    """Of a long line, the part around the match is kept."""
    text = _without_secrets(line.text, secrets).strip()
    start = min(line.column - _MAX_LINE_WIDTH // 4, len(text) - _MAX_LINE_WIDTH)
    start = max(start, 0)
    end = start + _MAX_LINE_WIDTH
    shown = text[start:end]
    if start:
        shown = f"...{shown}"
    if end < len(text):
        shown = f"{shown}..."
    return LogLine(shown, line.source, line.number)


def _without_secrets(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        for line in secret.splitlines():
            if line.strip():
                text = text.replace(line.strip(), MASK)
    return redacted(text)
