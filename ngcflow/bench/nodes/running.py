"""Running a benchmark on each node, round by round, until every node is decided."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ngcflow.bench import result_file, sweep
from ngcflow.bench.comparison import DEFAULT_THRESHOLD
from ngcflow.bench.frozen_code import with_frozen_code
from ngcflow.bench.measuring import require_threshold
from ngcflow.bench.nodes import age, choosing, points
from ngcflow.bench.nodes.jobs import NodeJobs, as_run_on_nodes
from ngcflow.bench.nodes.rounds import next_round
from ngcflow.bench.nodes.runner import NodeRunner, spoilt_if_elsewhere
from ngcflow.bench.nodes.standings import key_of, sweep_settings
from ngcflow.bench.results import BenchResult, EachNode, all_runs
from ngcflow.bench.runner import PlannedPoint, SweepListener
from ngcflow.bench.storage import ResultWriter
from ngcflow.bench.sweeping import MAX_AT_ONCE, PlannedSweep, benchmark_request, jobs_at_once, plan_sweep
from ngcflow.jobs.listener import OnNote
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import stamp
from ngcflow.site.doctor.node_choice import WantedNodes, parse_wanted_nodes, require_free_choice
from ngcflow.site.wording import counted, listed
from ngcflow.workload.site import Site
from ngcflow.workload.units import parse_duration
from ngcflow.workload.workload import Source, Workload


class NodeOptions(NamedTuple):
    nodes: int | str | Sequence[str] = "all"
    threshold: float = DEFAULT_THRESHOLD
    wait: str = "30m"


def run_on_each_node(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    nodes: int | str | Sequence[str] = "all",
    threshold: float = DEFAULT_THRESHOLD,
    wait: str = "30m",
    target: str | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    repeats: int | None = None,
    output: str | os.PathLike[str] | None = None,
    at_once: int | None = None,
    allow_floating: bool = False,
    force: bool = False,
    on_note: OnNote = None,
) -> BenchResult:
    """Run a workload on each node, as `bench run --each-node` does. `compare_nodes` gives the verdicts."""
    changes = benchmark_request(workload, sweep, repeats).overrides
    # It is read first, as an override would hide which of its fields the user has set.
    request = Request(as_run_on_nodes(Request(workload).read()), site, target, changes, allow_floating, force)
    options = NodeOptions(nodes, threshold, wait)
    result, _ = run_rounds(
        request, options, SweepListener(on_note), output=os.fspath(output or ""), at_once=at_once
    )
    return result


def run_rounds(
    request: Request,
    options: NodeOptions,
    listener: SweepListener,
    *,
    output: str | None = None,
    at_once: int | None = None,
    restart: bool = False,
    retry: bool = False,
) -> tuple[BenchResult, str]:
    """Gives the result, and the path of its file."""
    wanted = parse_wanted_nodes(options.nodes)
    wait_seconds = parse_duration(options.wait)
    require_threshold(options.threshold)
    planned = plan_sweep(request.with_workload(as_run_on_nodes(request.read())), listener, at_once)
    require_free_choice(planned.plan, "--each-node")
    fresh = _empty_result(planned, wanted, options.threshold)
    path = output or f"{fresh.name}.bench.json"
    with result_file.locked(path):
        result = _starting_result(fresh, planned, path, listener, restart=restart, retry=retry)
        if wanted == WantedNodes():
            result = _with_new_nodes(result, fresh)
        planned = _with_frozen_code(planned, result, path, listener)
        _announce(result, listener)
        result = _with_each_node(result, threshold=options.threshold, finished=None)
        limit = jobs_at_once(planned.plan, at_once or MAX_AT_ONCE)

        def run_round(result: BenchResult, held: Sequence[PlannedPoint]) -> BenchResult:
            return NodeRunner(
                result, path, planned.request, held, limit, listener, wait_seconds=wait_seconds
            ).run()

        result = _until_decided(result, planned, run_round, listener)
        ResultWriter(path).save(result)
    return result, path


def _until_decided(
    result: BenchResult,
    planned: PlannedSweep,
    run_round: Callable[[BenchResult, Sequence[PlannedPoint]], BenchResult],
    listener: SweepListener,
) -> BenchResult:
    jobs = NodeJobs(planned)
    while True:
        cluster = choosing.cluster_of(planned.plan)
        nodes = choosing.as_they_are_now(_each_node(result).nodes, planned.plan, cluster)
        result = _with_each_node(result, nodes=nodes)
        # The jobs that an earlier command has left come first.
        if all(run.measurement for run in all_runs(result)):
            runs = next_round(result)
            if not runs:
                return _with_each_node(result, finished=stamp(time.time()))
            if result.points:
                listener.say(f"Next round: {listed('+'.join(run.nodes) for run in runs)}.")
            result = points.with_round(result, runs, jobs.describer(nodes))
        result = run_round(result, jobs.held(result, cluster))


def _each_node(result: BenchResult) -> EachNode:
    assert result.each_node
    return result.each_node


def _with_each_node(result: BenchResult, **changes: Any) -> BenchResult:
    return replace(result, each_node=replace(_each_node(result), **changes))


def _empty_result(planned: PlannedSweep, wanted: WantedNodes, threshold: float) -> BenchResult:
    """It has no points yet, as those come with the rounds."""
    plain = planned.result
    each_node = EachNode(
        choosing.nodes_to_test(wanted, planned.plan, choosing.cluster_of(planned.plan)),
        threshold,
        sweep=tuple(point.settings for point in plain.points),
        repeats=len(plain.points[0].runs),
        nodes_in_a_job=planned.plan.workload.nodes,
    )
    return replace(
        plain,
        points=(),
        each_node=each_node,
        fingerprint=sweep.digest([plain.fingerprint, wanted]),
        jobs_fingerprint=sweep.digest([plain.jobs_fingerprint, wanted]),
    )


def _starting_result(
    fresh: BenchResult,
    planned: PlannedSweep,
    path: str,
    listener: SweepListener,
    *,
    restart: bool,
    retry: bool,
) -> BenchResult:
    earlier = result_file.earlier_result(path)
    expected = fresh
    settings = []
    if earlier and earlier.each_node and earlier.jobs_fingerprint == fresh.jobs_fingerprint:
        # The same benchmark may have come to any points, so it is known by its fingerprints alone.
        jobs = NodeJobs(planned)
        expected = replace(fresh, points=tuple(map(jobs.read_anew, earlier.points)))
        settings = list(map(jobs.read_settings, earlier.points))
        if not restart and not retry and age.is_abandoned(earlier):
            listener.say(
                f"{path} was left unfinished over {age.FRESH_HOURS} hours ago, so it is not resumed."
            )
            restart = True
    result = result_file.starting_result(expected, path, settings, listener, restart=restart, retry=retry)
    if result is expected:
        return fresh
    listener.say("  If a node has been repaired or changed since, add --restart, or its old figures count.")
    # Logs that have been read again do not tell where their jobs ran.
    result = points.with_each_run(result, lambda run, point: spoilt_if_elsewhere(run, point.on_nodes))
    return points.without_unlaunched_runs(result)


def _with_new_nodes(result: BenchResult, fresh: BenchResult) -> BenchResult:
    """With those that have joined the partition since `result` began."""
    nodes = _each_node(result).nodes
    known = {node.name for node in nodes}
    new = [node for node in _each_node(fresh).nodes if node.name not in known]
    return _with_each_node(result, nodes=(*nodes, *new))


def _with_frozen_code(
    planned: PlannedSweep, result: BenchResult, path: str, listener: SweepListener
) -> PlannedSweep:
    """With the snapshots of `result`, if it has run anything."""
    snapshots = {key_of(sweep_settings(point)): point.snapshot for point in result.points}
    templates = [
        replace(point, snapshot=snapshots.get(key_of(point.settings))) for point in planned.result.points
    ]
    plain, frozen = with_frozen_code(
        replace(planned.result, points=tuple(templates)), planned.points, path, listener
    )
    return planned._replace(result=plain, points=frozen)


def _announce(result: BenchResult, listener: SweepListener) -> None:
    each_node = _each_node(result)
    text = f"Testing {counted(len(each_node.nodes), 'node')}"
    if each_node.nodes_in_a_job > 1:
        text += " in pairs"
    listener.say(f"{text}: {listed(node.name for node in each_node.nodes)}.")
