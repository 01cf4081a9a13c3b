"""The command that explains a failure, and the diagnosis with which a failed launch ends."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from ngcflow.cli import explain_text
from ngcflow.cli.options import completer, job_site_option
from ngcflow.cli.output import json_option, print_columns, print_json, print_text
from ngcflow.errors import Inconclusive, NgcflowError, fault
from ngcflow.explain import explaining
from ngcflow.explain.results import Explanation
from ngcflow.explain.rules import known_causes
from ngcflow.jobs.states import Job, json_fields

if TYPE_CHECKING:
    from ngcflow.jobs.request import Request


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
        print_text(explain_text.report(found, everything=everything))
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
            click.echo("\n" + explain_text.diagnosis(found), err=True, nl=False)
