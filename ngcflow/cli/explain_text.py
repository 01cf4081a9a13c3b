"""A diagnosis, as paragraphs for the terminal."""

from __future__ import annotations

import re
import signal
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from shutil import get_terminal_size

from ngcflow.errors import printable
from ngcflow.explain import explaining
from ngcflow.explain.results import Cause, Explanation, Failure, LogLine
from ngcflow.jobs.states import Job

_MAX_OTHER_CAUSES = 4
_CODE_SPAN = re.compile(r"`[^`]*`")
_LONGEST_UNBROKEN_CODE = 59
Paragraph = list[str]


def report(found: Explanation, *, everything: bool) -> str:
    """With a heading for the job, if it is one."""
    return _text([*_heading(found.job), *_paragraphs(found, everything=everything)])


def diagnosis(found: Explanation) -> str:
    return _text(_paragraphs(found, everything=False))


def _text(paragraphs: Iterable[Paragraph]) -> str:
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in paragraphs)


def _heading(job: Job | None) -> list[Paragraph]:
    if job is None:
        return []
    text = f"Job {job.id}"
    if len(job.copies) == 1:
        text += f"_{job.copies[0].index}"
    text += f" ({job.name}): {job.state}"
    if job.node:
        text += f" on {job.node}"
    if job.state == "failed" and job.exit_code:
        text += f", with exit code {job.exit_code}"
    return [_wrapped(f"{text}.")]


def _paragraphs(found: Explanation, *, everything: bool) -> Iterator[Paragraph]:
    if found.causes:
        first, *others = found.causes
        yield _cause_in_full("Cause", first)
        if everything:
            yield from (_cause_in_full("Also", cause) for cause in others)
        elif others:
            yield _causes_in_brief(others)
    yield from map(_contradiction, found.contradicted)
    if found.failure and _adds_to_the_cause(found.failure, found):
        yield _first_failure(found.failure)
    if found.evidence:
        yield ["What its nodes show:", *(f"  {printable(line)}" for line in found.evidence)]
    if found.lines:
        yield [_introduction_to_lines(found), *_quoted(found.lines)]
    elif not found.causes:
        yield _wrapped(_nothing_to_show(found.job))
    if found.next_step and not found.causes:
        yield _wrapped(f"Next: {found.next_step}")
    if found.guess and everything:
        yield _cause_in_full("A guess, which is often wrong", found.guess)
    elif found.guess:
        yield _wrapped(f"A guess, which is often wrong: {found.guess.summary} [{found.guess.id}]")


def _cause_in_full(label: str, cause: Cause) -> Paragraph:
    lines = _wrapped(f"{label}: {cause.summary} [{cause.id}]")
    lines += _quoted([cause])
    if cause.alternatives:
        lines += _wrapped(f"The same line also fits: {', '.join(cause.alternatives)}.")
    if cause.test:
        lines += _wrapped(f"How to tell: {cause.test}")
    for part in f"Fix: {cause.fix}".splitlines():
        lines += _wrapped(part)
    return lines


def _contradiction(cause: Cause) -> Paragraph:
    lines = _wrapped(f"One line points to {cause.id}, but another speaks against it:")
    lines += _quoted(line for line in (cause, cause.against) if line)
    if cause.test:
        lines += _wrapped(f"How to tell: {cause.test}")
    return lines


def _adds_to_the_cause(failure: Failure, found: Explanation) -> bool:
    if not found.causes or found.lines:
        return True
    cause = found.causes[0]
    is_the_same_line = (failure.source, failure.line_number) == (cause.source, cause.line_number)
    if is_the_same_line and not (failure.frame or failure.host):
        return False
    return failure.rank is not None or cause.id == "program-error"


def _first_failure(failure: Failure) -> Paragraph:
    who = "the program"
    if failure.rank is not None:
        who = f"rank {failure.rank}"
    if failure.host:
        who += f" on {failure.host}"
    if failure.exit_code:
        who += f", {_how_it_ended(failure.exit_code)}"
    lines = _wrapped(f"First to fail: {who} ({failure.source}:{failure.line_number}).")
    if failure.exception:
        lines.append(f"  {printable(failure.exception)}")
    else:
        lines.append("  The log has no traceback of it.")
    if failure.frame:
        lines.append(f"  raised at {printable(failure.frame)}")
    if failure.own_frame and failure.own_frame != failure.frame:
        lines.append(f"  called from {printable(failure.own_frame)}")
    return lines


def _how_it_ended(code: int) -> str:
    with suppress(ValueError):
        return f"killed by {signal.Signals(-code).name}"
    return f"with exit code {code}"


def _causes_in_brief(causes: list[Cause]) -> Paragraph:
    lines = ["These are probably effects of that cause (explain --all shows them in full):"]
    for cause in causes[:_MAX_OTHER_CAUSES]:
        place = printable(cause.source)
        if cause.line_number:
            place += f":{cause.line_number}"
        lines.append(f"  {cause.id}, at {place}")
    if len(causes) > _MAX_OTHER_CAUSES:
        lines.append(f"  and {len(causes) - _MAX_OTHER_CAUSES} more")
    return lines


def _introduction_to_lines(found: Explanation) -> str:
    if found.causes:
        return "That is not certain. These lines may say more:"
    if found.verdict != "clean":
        return "No known cause was found. These lines look most like errors:"
    if found.job:
        return "Nothing is wrong so far. The latest lines are:"
    return "No known cause was found, and no line looks like an error. The log ends with:"


def _nothing_to_show(job: Job | None) -> str:
    if job is None:
        return "No known cause was found, as the log is empty."
    if job.state == "succeeded":
        return "There is nothing to explain."
    if job.state in ("pending", "running") and not job.stuck:
        return "Nothing is wrong so far."
    text = "No known cause was found, and the job has no output."
    if job.reason:
        text += f" All that is known is that {job.reason}."
    return text


def _quoted(lines: Iterable[Cause | LogLine]) -> Iterator[str]:
    """They are never wrapped, so that each can be searched for."""
    previous_source = None
    for line in lines:
        if line.source not in (previous_source, explaining.MESSAGE):
            if line.line_number:
                yield f"  In {printable(line.source)}:"
            else:
                yield "  From its record and scheduler:"
        previous_source = line.source
        yield f"  {line.line_number or '':>5} | {printable(line.line.expandtabs())}"


def _wrapped(text: str) -> Paragraph:
    """A short command in backticks stays on one line."""
    width = min(max(get_terminal_size().columns, 40), 100) - 1
    glued = _CODE_SPAN.sub(_with_unbreakable_spaces, printable(text))
    lines = textwrap.wrap(
        glued, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def _with_unbreakable_spaces(code: re.Match[str]) -> str:
    if len(code[0]) > _LONGEST_UNBROKEN_CODE:
        return code[0]
    return code[0].replace(" ", "\0")
