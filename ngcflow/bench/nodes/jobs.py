"""The workload that runs on a node or a pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ngcflow.bench import sweep
from ngcflow.bench.nodes.rounds import NextRun
from ngcflow.bench.nodes.standings import key_of, sweep_settings
from ngcflow.bench.reading import ReadSettings
from ngcflow.bench.results import BenchNode, BenchPoint, BenchResult
from ngcflow.bench.runner import PlannedPoint
from ngcflow.bench.sweeping import PlannedSweep
from ngcflow.errors import fault
from ngcflow.jobs.request import Request
from ngcflow.schedulers.common.cluster import Cluster
from ngcflow.workload.overrides import Override
from ngcflow.workload.workload import Workload, is_as_in_a_recipe

_FLAG = "--each-node"


def as_run_on_nodes(workload: Workload) -> Workload:
    """nccl-tests measures the network, so it runs on pairs, unless the workload sets `nodes`."""
    if workload.serve is not None:
        raise fault(f"{_FLAG} does not load a service.", "Use a benchmark that ends, such as gpu-check.")
    if any("nodes" in variant.settings for variant in sweep.variants(workload)):
        raise fault(f"{_FLAG} cannot sweep nodes.", "Leave that sweep out.")
    if workload.nodes > 2:
        message = f"{_FLAG} runs on single nodes or on pairs, and the workload takes {workload.nodes} nodes."
        raise fault(message, "Add --set nodes=1 or --set nodes=2")
    if (workload.bench or {}).get("format") == "nccl-tests" and "nodes" not in workload._origins:
        return replace(workload, nodes=2)
    return workload


class NodeJobs:
    def __init__(self, planned: PlannedSweep) -> None:
        self._plan = planned.plan
        keys = [key_of(point.settings) for point in planned.result.points]
        self._described = dict(zip(keys, planned.result.points, strict=True))
        self._planned = dict(zip(keys, planned.points, strict=True))
        # A recipe asks for few GPUs, so that it fits anywhere, but here each one is to be tested.
        is_swept = "gpus" in planned.result.points[0].settings
        self._takes_whole_nodes = is_as_in_a_recipe(planned.plan.workload, "gpus") and not is_swept

    def describer(self, nodes: Sequence[BenchNode]) -> Callable[[NextRun], BenchPoint]:
        gpus_of = {node.name: node.gpus for node in nodes}

        def describe(run: NextRun) -> BenchPoint:
            point = self._described[key_of(run.settings)]
            gpus = gpus_of[run.nodes[0]]
            if not gpus or not point.gpus or not self._takes_whole_nodes:
                return point
            gpus = min(gpus, self._plan.site.settings.get("gpus_per_node") or gpus)
            return replace(point, gpus=gpus * len(run.nodes))

        return describe

    def held(self, result: BenchResult, cluster: Cluster) -> list[PlannedPoint]:
        """For each point, its workload. One that has a run to come is held to the point's nodes."""
        held = []
        for point in result.points:
            key = key_of(sweep_settings(point))
            planned = self._planned[key]
            if not all(run.measurement for run in point.runs):
                plan = planned.plan or self._plan
                changes = [plan.scheduler.inspector.hold_to_nodes(cluster, plan, point.on_nodes)]
                if point.gpus and point.gpus != self._described[key].gpus:
                    changes.append(Override("gpus", point.gpus // len(point.on_nodes), _FLAG))
                planned = planned._replace(workload=Request(planned.workload, overrides=changes).read())
            held.append(planned)
        return held

    def read_settings(self, point: BenchPoint) -> ReadSettings:
        return sweep.read_settings_of(self._planned[key_of(sweep_settings(point))].workload)

    def read_anew(self, point: BenchPoint) -> BenchPoint:
        """With what the workload now says of how its figures are read."""
        described = self._described[key_of(sweep_settings(point))]
        return replace(point, flops=described.flops, precision=described.precision)
