"""The command that turns an existing launch into a workload."""

from __future__ import annotations

import os
import sys
from dataclasses import asdict

import click

from ngcflow.cli.output import json_option, print_json, print_notes, print_text, write_file
from ngcflow.cli.workload_options import WorkloadCommand
from ngcflow.errors import InputError, Problem
from ngcflow.importer.importing import import_workload
from ngcflow.overwriting import require_no_input
from ngcflow.workload.overwriting import require_replaceable

_FILE = click.Path(allow_dash=True, readable=False)


class _ImportCommand(WorkloadCommand):
    """An unknown flag here is most likely one of the launch's own."""

    def remedy_for(self, error: click.NoSuchOption) -> str | None:
        remedy = "If it is the launch's own flag, put -- first:  ngcflow import -- docker run ..."
        if error.possibilities:
            return f"Did you mean {error.possibilities[0]}? {remedy}"
        return remedy


@click.command(
    "import",
    cls=_ImportCommand,
    short_help="Turn a launch line, a Compose file or a manifest into a workload.",
)
@click.argument("file", type=_FILE, required=False)
@click.option(
    "--line",
    type=click.IntRange(1),
    metavar="N",
    help="Import the launch on this line, if there are several.",
)
@click.option("--service", metavar="NAME", help="Import this service, object, container or OBJECT/CONTAINER.")
@click.option("-o", "--output", type=_FILE, default="-", help="Write to a file instead of stdout.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
@json_option
def import_(
    file: str | None, line: int | None, service: str | None, output: str, force: bool, as_json: bool
) -> None:
    """Turn a docker, srun or apptainer line, a Compose service or a Kubernetes pod into a workload.

    FILE is a script, a README, a notebook, a Compose file or a Kubernetes manifest, or - for stdin. You can
    also write the command itself after --, but your shell then expands its variables first.

    Nothing is executed. Notes on stderr say what the workload does differently, and what it still needs. With
    -o, relative paths in the workload start at the output file's folder.

    \b
    Examples:
      ngcflow import job.sbatch -o workload.yaml
      ngcflow import compose.yaml --service llm
      ngcflow import -- docker run --gpus 8 nvcr.io/nvidia/pytorch:25.06-py3
      ngcflow import - < line.txt | ngcflow render - --target pyxis --gpus 8
    """
    words = click.get_current_context().meta["argv"]
    if (file is None) != bool(words):
        raise click.UsageError("Give a FILE, - for stdin, or a launch after --, and only one of them.")
    if output != "-":
        require_no_input(output, [file])
        require_replaceable(output, "workload")
    if output != "-" and os.path.isfile(output) and not force:
        raise InputError(
            Problem("it already exists.", "Choose another name with -o, or add --force.", output)
        )
    if file == "-" and sys.stdin and sys.stdin.isatty():
        click.echo("Paste the launch, then press Ctrl-D on an empty line.", err=True)
    imported = import_workload(
        file, argv=words or None, line=line, service=service, relative_to=os.path.dirname(output)
    )
    print_notes(imported.notes)
    if output != "-":
        write_file(output, imported.text)
    if as_json:
        print_json(asdict(imported))
    elif output == "-":
        print_text(imported.text)
