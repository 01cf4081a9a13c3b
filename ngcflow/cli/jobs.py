"""Commands about the jobs that were launched."""

from __future__ import annotations

from collections.abc import Iterable

import click

from ngcflow.cli import job_text
from ngcflow.cli.options import completer, job_site_option
from ngcflow.cli.output import json_option, print_bytes, print_columns, print_json, print_text
from ngcflow.cli.terminal import Terminal
from ngcflow.errors import NgcflowError
from ngcflow.jobs import cancelling, commands, records
from ngcflow.jobs.bookmark import BOOKMARK
from ngcflow.jobs.figures import total_of
from ngcflow.jobs.logs import Selection
from ngcflow.jobs.states import ACTIVE, Job, json_fields
from ngcflow.remote.routing import all_jobs, for_each_job, locate

_RECENT = 20


def _job_ids() -> Iterable[str]:
    return ["last", *commands.job_ids()]


@click.command(short_help="Show the state of your jobs.")
@click.argument("names", nargs=-1, metavar="[JOB]...", shell_complete=completer(_job_ids))
@click.option(
    "-a", "--all", "everything", is_flag=True, help=f"List all jobs, and not only the last {_RECENT}."
)
@job_site_option
@json_option
def status(names: tuple[str, ...], everything: bool, site: str | None, as_json: bool) -> None:
    """Show the state of your jobs, and why any of them is waiting.

    JOB is a job's id, the last five letters of that id, its name, the scheduler's id, or the word last.
    JOB_3 names copy 3 of an array or sweep.

    \b
    Example:
      ngcflow status last
    """
    unreachable: list[str] = []
    if names:
        described = for_each_job(_described, names, site, Terminal(), with_text=not as_json)
        found = [job for job, _ in described]
    else:
        found, unreachable = all_jobs(site, Terminal(), usage=as_json)
    if as_json:
        fields = {"jobs": [json_fields(job) for job in found], "total": total_of(found)._asdict()}
        if unreachable:
            fields["unreachable"] = unreachable
        print_json(fields)
    elif names:
        print_text("\n".join(text for _, text in described))
        if len(found) > 1:
            click.echo(job_text.total_text(found), err=True)
    elif not found:
        click.echo("There are no jobs yet. Start one with:  ngcflow run", err=True)
    else:
        _print_table(found, everything)


def _described(jobs: list[str], with_text: bool) -> list[tuple[Job, str]]:
    """The text comes from the jobs' records, so it is written where those are."""
    found = commands.list_jobs(jobs, usage=True)
    if with_text:
        return [(job, job_text.details(job)) for job in found]
    return [(job, "") for job in found]


def _print_table(jobs: list[Job], everything: bool) -> None:
    older = [] if everything else jobs[:-_RECENT]
    hidden = {job.id for job in older if job.state not in ACTIVE}
    shown = [job for job in jobs if job.id not in hidden]
    print_columns(job_text.HEADINGS, map(job_text.table_row, shown))
    click.echo(job_text.total_text(shown), err=True)
    if hidden:
        click.echo(f"Add --all to list older jobs too ({len(hidden)} more).", err=True)


@click.command(short_help="Print a job's log.")
@click.argument("job", default="last", shell_complete=completer(_job_ids))
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the job ends.")
@click.option(
    "-n", "--tail", type=click.IntRange(0), metavar="N", help="Print only the last N lines of each copy."
)
@click.option(
    "--rank", type=click.IntRange(0), metavar="N", help="Print only the lines of node N, counted from 0."
)
@job_site_option
def logs(job: str, follow: bool, tail: int | None, rank: int | None, site: str | None) -> None:
    """Print a job's log. The default JOB is your last one.

    In an array or sweep, each line starts with the number of its copy. JOB_3 prints only copy 3.

    \b
    Examples:
      ngcflow logs -f train
      ngcflow logs train --rank 1 --tail 20
    """
    show = _follow if follow else _print_log
    place, meant = locate(job, site, Terminal())
    place.call(show, "follow", job=meant, selection=Selection(tail, rank))


def _follow(job: str, selection: Selection) -> None:
    terminal = Terminal()
    found = commands.follow(job, print_bytes, terminal, selection)
    if found.refused:
        terminal.say(f"Job {found.id} cannot start: {found.reason}.")
        terminal.say(f"To give up:  ngcflow cancel {found.id}")
    else:
        terminal.say(job_text.with_reason(f"Job {found.id}: {job_text.state_text(found)}", found))


def _print_log(job: str, selection: Selection) -> None:
    terminal = Terminal()
    is_empty = not BOOKMARK.earlier

    def write(data: bytes) -> None:
        nonlocal is_empty
        is_empty = False
        print_bytes(data)

    found = commands.copy_log(job, write, terminal, selection)
    if is_empty and selection.tail != 0:
        terminal.say(f"Job {found.id} has no output. To see its state:  ngcflow status {found.id}")


@click.command(short_help="Stop jobs.")
@click.argument("names", nargs=-1, required=True, metavar="JOB...", shell_complete=completer(_job_ids))
@click.option("--now", is_flag=True, help="Kill a job on this machine at once, without letting it save.")
@job_site_option
def cancel(names: tuple[str, ...], now: bool, site: str | None) -> None:
    """Stop jobs. The program gets SIGTERM first, so that it can save its work.

    A name means the newest active job with that name. On Slurm and PBS, JOB_3 stops only copy 3 of an array.
    The exit code is 3 if the scheduler does not answer, and 4 if the job may be on another cluster.

    \b
    Example:
      ngcflow cancel last
    """
    code = 0
    for name in names:
        try:
            place, job = locate(name, site, Terminal(), to_stop=True)
            place.call(_cancel, "stop", job=job, name=name, now=now)
        except NgcflowError as error:
            click.echo(str(error), err=True)
            code = max(code, error.exit_code)
    raise SystemExit(code)


def _cancel(job: str, name: str, now: bool) -> None:
    """`name` is what the user has called the job."""
    job_id = commands.name_to_cancel(job)
    if cancelling.cancel(job_id, Terminal(), now=now):
        click.echo(f"Cancelled job {job_id}.", err=True)
    elif cancelling.leaves_objects(records.find(job_id)[0]):
        click.echo(f"Job {job_id} is over already, and its objects are now deleted.", err=True)
    else:
        click.echo(f"Job {job_id} is over already.", err=True)
    if name == job_id:
        return
    others = [other.id for other in commands.namesakes(job_id) if other.name == name]
    if others:
        click.echo(f"These jobs have the same name and are still active: {', '.join(others)}.", err=True)
