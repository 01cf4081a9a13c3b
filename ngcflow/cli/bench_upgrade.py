"""The command that tries a newer image."""

from __future__ import annotations

import os
import shlex
from dataclasses import asdict
from typing import Any

import click

from ngcflow.bench.comparison import DEFAULT_THRESHOLD
from ngcflow.bench.measuring import load_result
from ngcflow.bench.upgrade.results import Upgrade, UpgradeOptions
from ngcflow.bench.upgrade.sequential import outcome_text
from ngcflow.bench.upgrade.trial import ImageTrial
from ngcflow.bench.upgrade.upgrading import UpgradeRequest
from ngcflow.cli import bench_output
from ngcflow.cli.bench_options import reading_options, threshold_option
from ngcflow.cli.bench_progress import SweepProgress
from ngcflow.cli.bench_run import check_result_flags, explain_first_failure, sweep_request
from ngcflow.cli.launch_options import launch_options, offline_option, stop_on_signals
from ngcflow.cli.options import version_options
from ngcflow.cli.output import json_option, print_json, print_text
from ngcflow.cli.terminal import Terminal
from ngcflow.cli.workload_options import WorkloadCommand, sweep_option
from ngcflow.errors import InputError, printable
from ngcflow.jobs.request import Request
from ngcflow.remote.routing import place_of_site
from ngcflow.workload.units import parse_duration


def _parse_budget(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    try:
        return parse_duration(text)
    except InputError:
        raise click.BadParameter("write a time, such as 90m or 4h. For rounds, use --max-rounds.") from None


@click.command(cls=WorkloadCommand, short_help="Try the newest image, and move to it if it is no slower.")
@launch_options
@offline_option
@click.option("--to", metavar="IMAGE", help="Try this image or tag, and not the newest.")
@version_options
@click.option("--write", is_flag=True, help="If the new image passes, put it in the workload's file.")
@threshold_option
@click.option("--max-rounds", type=int, metavar="N", help="The most runs of each image; by default 10.")
@click.option(
    "--budget", metavar="TIME", callback=_parse_budget, help="How long all its jobs may run together: 4h."
)
@click.option("--repeats", metavar="N", help="The fewest runs of each image, if more than 3.")
@sweep_option
@click.option(
    "-o", "--output", type=click.Path(readable=False), help="The result; by default NAME.upgrade.bench.json."
)
@click.option("--at-once", type=int, metavar="N", help="Jobs in the queue; by default 1.")
@click.option("--retry-failed", "retry", is_flag=True, help="Run again just those runs that gave no figure.")
@click.option("--restart", is_flag=True, help="Do not use the runs of an earlier command.")
@reading_options
@json_option
def upgrade(to: str | None, write: bool, output: str | None, as_json: bool, **given: Any) -> None:
    """Run a workload with its own image and with the newest that fits, in turn, and compare them.

    It stops once the comparison is decided, or the budget is spent. After an interruption, the same command
    resumes. It exits with 0 if the new image passes or there is none, with 1 for a regression, and with 4
    if it is undecided, pip refuses, or a run gives no figure.

    \b
    Examples:
      ngcflow bench upgrade train.yaml --site mycluster --time 10m --write
      ngcflow bench upgrade resnet50 --to 25.09-py3 --threshold 3%
    """
    request = sweep_request(given, given.pop("sweeps"), given.pop("repeats"))
    check_result_flags(output, retry=given["retry"], restart=given["restart"])
    if given["threshold"] is None:
        given["threshold"] = DEFAULT_THRESHOLD
    options = UpgradeOptions(**{name: given[name] for name in UpgradeOptions._fields if name in given})
    terminal = Terminal()
    place = place_of_site(request.site, terminal)
    request = request._replace(site=place.site or request.site)
    asked = UpgradeRequest(request, options, terminal, to=to, write=write, output=output)

    outcome = place.call_benchmark(_try, **asked.arguments)
    if not as_json:
        _print_outcome(outcome)
    outcome = asked.finish(outcome)
    if as_json:
        print_json(asdict(outcome))
    for line in _next_steps(outcome, can_write=asked.has_a_file):
        terminal.say(line)
    raise SystemExit(outcome.exit_code)


def _try(request: Request, candidate: str | None, terms: UpgradeOptions, output: str) -> Upgrade:
    stop_on_signals()
    progress = SweepProgress(can_reread=False)
    outcome = ImageTrial(request, terms, output, progress).run(candidate)
    if outcome.path:
        explain_first_failure(load_result(outcome.path), progress)
    return outcome


def _print_outcome(outcome: Upgrade) -> None:
    if outcome.comparison:
        bench_output.print_comparison(outcome.comparison, can_be_forced=False)
        text = f"The upgrade is {outcome_text(outcome.comparison, outcome.rounds)}."
    elif outcome.new_image:
        text = f"The upgrade is refused, as pip does not install in {outcome.new_image}."
    elif outcome.reason:
        text = f"There is no image to try in place of {outcome.image}: {outcome.reason}."
    else:
        text = f"{outcome.image} is the newest of its kind."
    print_text(f"{printable(text)}\n")


def _next_steps(outcome: Upgrade, *, can_write: bool) -> list[str]:
    steps = []
    if outcome.written:
        steps.append(f"{outcome.written[0]} now has {outcome.new_image}")
    elif outcome.is_accepted and can_write:
        steps.append(f"To move to {outcome.new_image}, add --write. That uses these runs.")
    elif outcome.is_accepted:
        steps.append(f"To use it:  --image {shlex.quote(outcome.new_image or '')}")
    elif outcome.verdict == "too-noisy":
        steps.append("With a larger --max-rounds or --budget, the same command goes on from these runs.")
    elif outcome.verdict == "newest" and outcome.reason:
        steps.append("To try a certain image:  --to IMAGE")
    if outcome.path:
        # With this ending, the page is not taken for a change to the code.
        page = f"{os.path.splitext(outcome.path)[0].removesuffix('.bench')}.bench.html"
        command = shlex.join(["ngcflow", "bench", "report", outcome.path, "-o", page])
        steps.append(f"The result is in {outcome.path}. For plots:\n  {command}")
    return steps
