"""The command that explains a failure, and the diagnosis with which a failed launch ends."""

from __future__ import annotations

import os
import re
import signal
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from shutil import get_terminal_size
from typing import TYPE_CHECKING

import click

from ngcflow.cli.options import completer, job_site_option
from ngcflow.cli.output import json_option, print_columns, print_json, print_text
from ngcflow.errors import Inconclusive, NgcflowError, fault, printable
from ngcflow.explain import explaining
from ngcflow.explain.results import Cause, Explanation, Failure, LogLine
from ngcflow.explain.rules import known_causes
from ngcflow.jobs.states import Job, json_fields

if TYPE_CHECKING:
    from ngcflow.jobs.request import Request

_MAX_OTHER_CAUSES = 4
_CODE_SPAN = re.compile(r"`[^`]*`")
_LONGEST_UNBROKEN_CODE = 59
Paragraph = list[str]


def _job_ids() -> Iterable[str]:
    # Only completion needs this module, which loads all that launches a job.
    from ngcflow.jobs.commands import job_ids

    return ["last", *job_ids()]


@click.command(short_help="Say why a job failed, and what to do.")
@click.argument(
    "names", nargs=-1, metavar="[JOB | LOG...]", shell_complete=completer(_job_ids, or_files=True)
)
@click.option("--rules", metavar="FILE", multiple=True, help="Also use the rules in this file.")
@click.option(
    "-a", "--all", "everything", is_flag=True, help="Print every cause in full, not only the first."
)
@click.option("--list", "lists_causes", is_flag=True, help="List the id of every known cause.")
@job_site_option
@json_option
def explain(
    names: tuple[str, ...],
    rules: tuple[str, ...],
    everything: bool,
    lists_causes: bool,
    site: str | None,
    as_json: bool,
) -> None:
    """Name the cause of a failure, the line that shows it, and the fix.

    Give one of your jobs, or any log files, or - for stdin. The default is your last job. The exit code is 4
    if something failed and no known cause was found.

    \b
    Examples:
      ngcflow explain last
      ngcflow explain slurm-1234.out slurm-1234.err
      kubectl describe pod train-0 | ngcflow explain -
    """
    if lists_causes:
        if names:
            raise fault("--list takes no job or log.", "Leave out one or the other.")
        _print_known_causes(rules, site, as_json)
        return
    found = _explained(names or ("last",), rules, site)
    if as_json:
        print_json(_json_fields(found))
    else:
        print_text(_text([*_heading(found.job), *_paragraphs(found, everything=everything)]))
    if found.verdict == "unexplained":
        raise SystemExit(Inconclusive.exit_code)


def _print_known_causes(rules: tuple[str, ...], site: str | None, as_json: bool) -> None:
    # A log needs none of what reaches a site.
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote.routing import place_of_site

    summaries = place_of_site(site, Terminal()).call(known_causes, "repeat", rules=rules)
    if as_json:
        print_json({"causes": [{"id": name, "summary": text} for name, text in summaries.items()]})
    else:
        print_columns(["ID", "SUMMARY"], summaries.items())


def _explained(names: tuple[str, ...], rules: tuple[str, ...], site: str | None) -> Explanation:
    if len(names) > 1 or names[0] == "-" or os.path.isfile(names[0]):
        return explaining.explain_named(names, rules=rules)
    # A log needs none of what finds a job.
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote.routing import place_of_job_or_file

    place, name = place_of_job_or_file(names[0], site, Terminal())
    return place.call(explaining.explain_named, "repeat", names=[name], rules=rules)


def _json_fields(found: Explanation) -> dict[str, object]:
    return {
        "verdict": found.verdict,
        "causes": [asdict(cause) for cause in found.causes],
        "contradicted": [asdict(cause) for cause in found.contradicted],
        "guess": asdict(found.guess) if found.guess else None,
        "failure": asdict(found.failure) if found.failure else None,
        "lines": [vars(line) for line in found.lines],
        "evidence": list(found.evidence),
        "next_step": found.next_step,
        "job": json_fields(found.job) if found.job else None,
    }


def print_job_diagnosis(job: Job | str) -> None:
    """On stderr, after a job that did not succeed."""
    _print_diagnosis(lambda: explaining.explain_job(job))


def print_refusal_diagnosis(error: NgcflowError, request: Request | None = None) -> None:
    """On stderr, after the error itself. It says nothing unless it knows the cause."""
    _print_diagnosis(lambda: explaining.explain_refusal(error, request))


def _print_diagnosis(find: Callable[[], Explanation]) -> None:
    """Whatever goes wrong here must not replace the exit code of the failure that it explains."""
    try:
        found = find()
    except NgcflowError as error:
        click.echo(f"There is no diagnosis: {error}", err=True)
    except KeyboardInterrupt:
        pass
    else:
        if found.job is None:
            found = replace(found, causes=found.causes[:1], lines=(), failure=None)
        if found.causes or (found.job and found.verdict == "unexplained"):
            click.echo("\n" + _text(_paragraphs(found, everything=False)), err=True, nl=False)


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
