"""The command that brings a job's output here."""

from __future__ import annotations

from dataclasses import asdict

import click

from ngcflow.cli.options import job_site_option
from ngcflow.cli.output import json_option, print_json, print_text, size_text
from ngcflow.errors import Inconclusive, printable

_NAMED = 10


@click.command(short_help="Copy a job's output to this machine.")
@click.argument("job", default="last")
@click.argument("path", required=False)
@click.option("-o", "--output", metavar="FOLDER", help="The folder to copy into.")
@job_site_option
@json_option
def get(job: str, path: str | None, output: str | None, site: str | None, as_json: bool) -> None:
    """Copy a job's output folder, or one PATH in it, to this machine.

    Without -o, a relative output goes to the same place in your project, and any other to ./NAME-ID. A job
    that ran on this machine is copied only with -o. A PATH that begins with /code is taken from the job's
    code folder.

    An interrupted copy continues where it stopped, and newer files are never overwritten. The exit code is 4
    if a file could not be copied.

    \b
    Examples:
      ngcflow get last
      ngcflow get train checkpoints/last.pt -o results
    """
    # These load the packages that read jobs, which --help does not need.
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote import getting

    terminal = Terminal()
    fetched = getting.get(job, path, output, site, terminal)
    if as_json:
        print_json(asdict(fetched))
    else:
        print_text(f"{fetched.folder}\n")
    count = "1 file" if len(fetched.copied) == 1 else f"{len(fetched.copied)} files"
    summary = f"Copied {count} of job {fetched.job}, {size_text(fetched.size)}."
    if fetched.unchanged:
        summary += f" Skipped {fetched.unchanged} that you already have."
    terminal.say(summary)
    _say_some([f"Not overwritten, because yours is newer: {name}" for name in fetched.kept])
    _say_some([f"Not copied: {name}: {reason}." for name, reason in fetched.failed.items()])
    if fetched.failed:
        raise SystemExit(Inconclusive.exit_code)


def _say_some(sentences: list[str]) -> None:
    for sentence in sentences[:_NAMED]:
        click.echo(printable(sentence), err=True)
    if len(sentences) > _NAMED:
        click.echo(f"And {len(sentences) - _NAMED} more, which --json lists.", err=True)
