"""The command that runs a benchmark."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

import click

from ngcflow.bench.nodes.running import NodeOptions, run_rounds
from ngcflow.bench.nodes.verdicts import judge_nodes
from ngcflow.bench.results import BenchResult, all_runs
from ngcflow.bench.storage import result_fields
from ngcflow.bench.sweeping import run_sweep
from ngcflow.cli import bench_output
from ngcflow.cli.bench_options import reading_options, threshold_option
from ngcflow.cli.bench_progress import SweepProgress
from ngcflow.cli.explaining import print_job_diagnosis
from ngcflow.cli.launch_options import launch_options, offline_option, request_of, stop_on_signals
from ngcflow.cli.output import json_option, print_json
from ngcflow.cli.terminal import Terminal
from ngcflow.cli.workload_options import WorkloadCommand, sweep_overrides
from ngcflow.jobs.request import Request
from ngcflow.remote.routing import place_of_site
from ngcflow.workload.overrides import Override


@click.command(cls=WorkloadCommand, short_help="Run a workload, or a sweep of it, and measure it.")
@launch_options
@offline_option
@click.option(
    "--sweep", "sweeps", metavar="KEY=A,B", multiple=True, help="Try each value: gpus=1,2,4. Sweeps multiply."
)
@click.option(
    "--each-node", is_flag=True, help="Find the slow nodes. --nodes then chooses them: 4, all, n1,n2, n[1-4]."
)
@threshold_option
@click.option("--wait", metavar="TIME", help="With --each-node, how long a job may queue; by default 30m.")
@click.option("--repeats", metavar="N", help="How many times each point runs.")
@click.option(
    "-o", "--output", type=click.Path(readable=False), help="The result; by default NAME.bench.json."
)
@click.option(
    "--at-once",
    type=int,
    metavar="N",
    help="Jobs in the queue; by default the site's max_queued, or 1, or 16 with --each-node.",
)
@click.option("--retry-failed", "retry", is_flag=True, help="Run again just those runs that gave no figure.")
@click.option("--restart", is_flag=True, help="Do not resume a result, or read its logs again.")
@reading_options
@json_option
def run(
    sweeps: tuple[str, ...],
    each_node: bool,
    repeats: str | None,
    output: str | None,
    at_once: int | None,
    retry: bool,
    restart: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Run a workload for each point of a sweep, measure it, and write a result.

    After an interruption, the same command resumes. It exits with 1 if any run gave no figure. If only
    the way of reading has changed, such as --pattern, the finished runs' logs are read again.

    With --each-node it runs on every node of the partition, or for nccl-allreduce on pairs, and runs the
    suspects again. It then exits with 1 if a node is slow, and with 4 if one failed, did not run or
    cannot be judged.

    A service is started, loaded with NVIDIA's AIPerf, and removed.

    \b
    Examples:
      ngcflow bench run resnet50 --sweep gpus=1,2,4,8 --repeats 3
      ngcflow bench run train.yaml --site mycluster --sweep BATCH=128,256
      ngcflow bench run vllm --sweep concurrency=1,8,32
      ngcflow bench run gpu-check --site mycluster --each-node
    """
    node_options = _split_off_node_options(given, each_node)
    request = sweep_request(given, sweeps, repeats)
    check_result_flags(output, retry=retry, restart=restart)
    place_of_site(request.site, Terminal()).call_benchmark(
        _run,
        request=request,
        node_options=node_options,
        output=output,
        at_once=at_once,
        restart=restart,
        retry=retry,
        as_json=as_json,
    )


def sweep_request(given: dict[str, Any], sweeps: tuple[str, ...], repeats: str | None) -> Request:
    reading = {name: given.pop(name) for name in ("pattern", "unit", "scope", "batch", "warmup")}
    request = request_of(given)
    overrides = [*request.overrides, *_reading_overrides(reading), *sweep_overrides(sweeps, "bench.sweep")]
    if repeats is not None:
        overrides.append(Override("bench.repeats", repeats, "--repeats"))
    return request._replace(overrides=overrides)


def check_result_flags(output: str | None, *, retry: bool, restart: bool) -> None:
    if output == "-":
        raise click.UsageError("-o takes a file; for stdout, use --json.")
    if retry and restart:
        raise click.UsageError("give either --retry-failed or --restart.")


def _split_off_node_options(given: dict[str, Any], each_node: bool) -> NodeOptions | None:
    values = {name: given.pop(name) for name in ("threshold", "wait")}
    if each_node:
        values["nodes"] = given["nodes"]
        given["nodes"] = None
    values = {name: value for name, value in values.items() if value is not None}
    if each_node:
        return NodeOptions(**values)
    if values:
        raise click.UsageError(f"--{next(iter(values))} needs --each-node.")
    return None


def _run(
    request: Request,
    node_options: NodeOptions | None,
    output: str | None,
    at_once: int | None,
    restart: bool,
    retry: bool,
    as_json: bool,
) -> None:
    stop_on_signals()
    progress = SweepProgress()
    flags: dict[str, Any] = {"output": output, "at_once": at_once, "restart": restart, "retry": retry}
    if node_options:
        result, path = run_rounds(request, node_options, progress, **flags)
    else:
        result, path = run_sweep(request, progress, **flags)

    if as_json:
        print_json({"path": path, **result_fields(result)})
    else:
        bench_output.print_results([result])
    _print_next_steps(result, path, progress)
    if node_options:
        _end_with_verdict(result, progress)
    elif any(len(point.measured) < len(point.runs) for point in result.points):
        raise SystemExit(1)


def _end_with_verdict(result: BenchResult, progress: SweepProgress) -> None:
    comparison = judge_nodes(result)
    verdicts = {node.verdict for node in comparison.nodes}
    if verdicts & {"failed", "not-run"}:
        progress.say("To run just the nodes that failed or did not run, add --retry-failed.")
    if "slow" in verdicts:
        progress.say("After a repair, measure again with --restart, as --retry-failed keeps the old figures.")
    if "too-noisy" in verdicts:
        progress.say("With runs as noisy as these, use a longer benchmark or a higher --threshold.")
    if comparison.exit_code:
        raise SystemExit(comparison.exit_code)


def _reading_overrides(reading: Mapping[str, Any]) -> list[Override]:
    overrides = []
    if reading["pattern"] is not None:
        # A pattern takes the place of the workload's format.
        overrides.append(Override("bench.format", "pattern", "--pattern"))
    for name, value in reading.items():
        if value is not None:
            overrides.append(Override(f"bench.{name}", value, f"--{name}"))
    return overrides


def _print_next_steps(result: BenchResult, path: str, progress: SweepProgress) -> None:
    runs = all_runs(result)
    message = f"The result is in {path}."
    if any(run.measurement and run.measurement.readings for run in runs):
        message += f" For plots:\n  ngcflow bench report {shlex.quote(path)} -o report.html"
    progress.say(message)
    for run in runs:
        if run.measurement and run.measurement.outcome == "no-readings":
            progress.suggest_a_pattern(run)
    explain_first_failure(result, progress)


def explain_first_failure(result: BenchResult, progress: SweepProgress) -> None:
    for run in all_runs(result):
        if run.job and run.measurement and run.measurement.outcome == "failed":
            progress.say(f"\nThe first job that failed is {run.job}.")
            print_job_diagnosis(run.job)
            break
