"""A benchmark's result: its points, and each point's runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ngcflow.bench.measurement import Measurement


@dataclass(frozen=True)
class BenchRun:
    """One repeat of a point. Times are in ISO 8601."""

    job: str | None = None
    """None until it is launched."""
    node: str | None = None
    started: str | None = None
    ended: str | None = None
    measurement: Measurement | None = None
    """None until it has ended."""
    server: str | None = None
    """Of a load test, the job of its server. `job` is then that of the load, unless the server failed."""


@dataclass(frozen=True)
class BenchPoint:
    """One combination of a sweep's values. What a bare log does not tell is None."""

    settings: Mapping[str, str] = field(default_factory=dict)
    image: str | None = None
    digest: str | None = None
    command: tuple[str, ...] | None = None
    env: Mapping[str, str] | None = None
    nodes: int | None = None
    gpus: int | None = None
    """On all nodes together."""
    gpu: str | None = None
    """The site's word for the model, and `driver` for its driver. A run's own samples come first."""
    driver: str | None = None
    gpu_part: str | None = None
    """The slice or the share, where it had no whole GPU."""
    flops: float | None = None
    precision: str | None = None
    runs: tuple[BenchRun, ...] = ()
    configuration: str | None = None
    """A digest of the workload's other fields, by which points of different sweeps are known to be alike."""
    cpus: float | None = None
    """On all nodes together, as its last run had them."""
    snapshot: str | None = None
    """The name of its frozen code, which a resumed sweep runs again."""
    on_nodes: tuple[str, ...] = ()
    """With `--each-node`, those that its jobs were held to."""
    runs_due: int = 0
    """With `--each-node`, how many runs it must have, as it had so many before its failures were retried."""

    @property
    def label(self) -> str:
        words = []
        for key, value in self.settings.items():
            if key == "image":
                value = value.rpartition("/")[2]
            words.append(f"{key.removeprefix('env.')}={value}")
        return " ".join(words)

    @property
    def measured(self) -> list[Measurement]:
        """Those of its runs that gave a figure, in one unit."""
        good = [run.measurement for run in self.runs if run.measurement and run.measurement.steady]
        return [measurement for measurement in good if measurement.unit == good[0].unit]


def pinned_image(point: BenchPoint) -> str | None:
    """The point's image, with its digest where that is known."""
    if point.image and point.digest:
        return f"{point.image}@{point.digest}"
    return point.image


@dataclass(frozen=True)
class BenchNode:
    """A node that is to be tested, as its scheduler describes it."""

    name: str
    hardware: str = ""
    gpus: int = 0
    why_unavailable: str | None = None


@dataclass(frozen=True)
class EachNode:
    """What `--each-node` was asked to do."""

    nodes: tuple[BenchNode, ...]
    threshold: float
    sweep: tuple[Mapping[str, str], ...] = ({},)
    """The settings of each point that every node runs."""
    repeats: int = 1
    nodes_in_a_job: int = 1
    finished: str | None = None
    """When, in ISO 8601."""

    def __post_init__(self) -> None:
        if not (self.nodes and self.sweep and 0 < self.threshold < 1):
            raise ValueError("each_node has the wrong form")


@dataclass(frozen=True)
class BenchResult:
    """One run of a benchmark or a sweep."""

    name: str
    points: tuple[BenchPoint, ...]
    created: str | None = None
    target: str | None = None
    site: str | None = None
    ngcflow: str | None = None
    """The version that measured it."""
    fingerprint: str | None = None
    """Of the workload, site and sweep: an unfinished result is resumed only by the same."""
    jobs_fingerprint: str | None = None
    """The same without the way of reading the logs, which can change without a new job."""
    upgrade_threshold: float | None = None
    """Only of `bench upgrade`, whose points are the old image and the new one in turn."""
    each_node: EachNode | None = None

    @property
    def is_finished(self) -> bool:
        if self.each_node and not self.each_node.finished:
            return False
        return all(run.measurement for point in self.points for run in point.runs)


def all_runs(result: BenchResult) -> list[BenchRun]:
    return [run for point in result.points for run in point.runs]
