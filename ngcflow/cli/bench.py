"""The commands that measure throughput."""

from __future__ import annotations

import os
from dataclasses import asdict
from typing import Any

import click

from ngcflow.bench import measuring, storage
from ngcflow.bench.formats import READERS
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.reading import ReadSettings
from ngcflow.cli import bench_output
from ngcflow.cli.bench_options import reading_options, threshold_option
from ngcflow.cli.options import options
from ngcflow.cli.output import json_option, print_json, print_text, write_file
from ngcflow.errors import fault
from ngcflow.overwriting import BENCH_REPORT, require_kind, require_no_input

_PARSE_EXIT_CODES = {"ok": 0, "no-readings": 4, "too-few": 4, "incomplete": 4}
_FORMS = {".csv": "csv", ".md": "markdown", ".html": "html", ".htm": "html"}
_log_options = options(
    reading_options, click.option("--cpu", is_flag=True, help="The run was meant for the CPU.")
)


class _BenchGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["run", "upgrade", "parse", "compare", "report"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # Only these two need the packages that launch a job.
        if cmd_name == "run":
            from ngcflow.cli.bench_run import run

            return run
        if cmd_name == "upgrade":
            from ngcflow.cli.bench_upgrade import upgrade

            return upgrade
        return super().get_command(ctx, cmd_name)


@click.group(cls=_BenchGroup, short_help="Measure throughput, compare it and report it.")
def bench() -> None:
    """Measure throughput, compare it and report it.

    \b
    Example:
      ngcflow bench run resnet50 --sweep gpus=1,2,4,8 --repeats 3
      ngcflow bench report resnet50.bench.json -o report.html
    """


@bench.command(short_help="Find the steady throughput in a log.")
@click.argument("log", metavar="JOB-OR-LOG", type=click.Path(allow_dash=True, readable=False))
@click.option("--format", metavar="FORMAT", help=f"By default detected: {', '.join(READERS)}.")
@_log_options
@json_option
def parse(log: str, as_json: bool, **settings: Any) -> None:
    """Find the steady throughput in a job's log, or in a file, which may be packed, or - for stdin.

    It exits with 4 if there are too few readings, and with 1 if the run itself went wrong.

    Of a job, the last attempt is read; JOB_3 names one copy of an array. A file of the same name comes first.
    In a figure that --pattern finds, 1,250 is read as thousands and 12,5 as a decimal.

    \b
    Examples:
      ngcflow bench parse slurm-1234.out
      ngcflow bench parse last --pattern 'speed: ([\\d.]+)'
    """
    measurement = _measure(log, ReadSettings(**settings))
    if as_json:
        print_json(storage.measurement_fields(measurement))
    else:
        bench_output.print_measurement(measurement)
    raise SystemExit(_PARSE_EXIT_CODES.get(measurement.outcome, 1))


def _measure(name: str, settings: ReadSettings) -> Measurement:
    if os.path.isfile(name) or name == "-":
        return measuring.measure_named(name, settings)
    # Most logs are files, which need none of what finds a job.
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote.routing import place_of_job_or_file

    place, name = place_of_job_or_file(name, None, Terminal())
    return place.call(measuring.measure_named, "repeat", name=name, settings=settings)


@bench.command(short_help="Fail if a result is slower than its base.")
@click.argument("base", type=click.Path(allow_dash=True, readable=False))
@click.argument("new", required=False, type=click.Path(allow_dash=True, readable=False))
@threshold_option
@click.option("--force", is_flag=True, help="Compare even if the GPUs, the command or env differ.")
@_log_options
@json_option
def compare(
    base: str, new: str | None, threshold: float | None, force: bool, as_json: bool, **settings: Any
) -> None:
    """Fail if a result is slower than its base, beyond the threshold and beyond noise.

    Each is a result, a log, or a folder with a log for each repeat. It exits with 1 for a regression, and
    with 4 if the runs are not comparable, or too noisy to tell. A result of `bench upgrade` holds both
    sides, and is given alone.

    \b
    Example:
      ngcflow bench compare main.bench.json new.bench.json --threshold 3%
    """
    read_settings = ReadSettings(**settings)
    base_result = measuring.read_result(base, read_settings)
    new_result = None
    if new is not None:
        new_result = measuring.read_result(new, read_settings)
    comparison = measuring.compare_results(base_result, new_result, threshold=threshold, force=force)
    if as_json:
        print_json(asdict(comparison))
    else:
        bench_output.print_comparison(comparison)
    raise SystemExit(comparison.exit_code)


@bench.command(short_help="Show results as a table, CSV, Markdown or a page.")
@click.argument(
    "results", metavar="RESULT...", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False)
)
@click.option(
    "--format",
    "form",
    metavar="FORMAT",
    help="table, csv, markdown or html; by default as -o ends, or table.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(allow_dash=True, readable=False),
    default="-",
    help="Write to a file instead of stdout.",
)
@_log_options
@json_option
def report(results: tuple[str, ...], form: Any, output: str, as_json: bool, **settings: Any) -> None:
    """Show results, or logs, as a table, CSV, Markdown or one HTML page with plots.

    \b
    Examples:
      ngcflow bench report old.bench.json new.bench.json
      ngcflow bench report resnet50.bench.json -o report.html
    """
    form = _report_form(form, output)
    if output != "-":
        if form == "table" or as_json:
            raise fault(
                "-o writes CSV, Markdown or HTML.", "End its name in .csv, .md or .html, or give --format."
            )
        require_no_input(output, results)
        require_kind(output, BENCH_REPORT)
    loaded = [measuring.read_result(path, ReadSettings(**settings)) for path in results]
    if as_json:
        print_json({"results": list(map(storage.result_fields, loaded))})
        return
    loaded = measuring.with_distinct_names(loaded, results)
    if form == "table":
        bench_output.print_results(loaded)
    elif output == "-":
        print_text(measuring.report_results(loaded, form))
    else:
        write_file(output, measuring.report_results(loaded, form))


def _report_form(given: str | None, output: str) -> str:
    """The form that --format names, also by its file ending; or else the one that -o implies."""
    if not given:
        ending = os.path.splitext(output)[1].lower()
        return _FORMS.get(ending, "table")
    form = _FORMS.get(f".{given}", given)
    if form not in ("table", *_FORMS.values()):
        raise fault(f'"{form}" is not a form of report.', "Write table, csv, markdown or html.")
    return form
