"""What follows from a result's runs: each point's rate and noise, its scaling and its MFU."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import NamedTuple

from ngcflow.bench.latency import mean_latency
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.peaks import peak_tflops
from ngcflow.bench.references import reference_for
from ngcflow.bench.results import BenchPoint, BenchResult

SIZE_SETTINGS = ("gpus", "nodes")


@dataclass(frozen=True)
class Figures:
    """What follows from one point's runs."""

    outcome: str
    """`ok` if any run gave a figure; else the first run's outcome, or `pending`."""
    reason: str | None = None
    runs: int = 0
    """How many gave a figure."""
    steady: float | None = None
    """Their mean."""
    noise: float | None = None
    """Their standard deviation, as a share of the mean."""
    unit: str | None = None
    scope: str | None = None
    device: str | None = None
    gpus: int | None = None
    gpu: str | None = None
    driver: str | None = None
    total: float | None = None
    """The rate of the whole job."""
    per_gpu: float | None = None
    efficiency: float | None = None
    """The rate for each GPU, as a share of that of the smallest point that is otherwise the same."""
    tflops_per_gpu: float | None = None
    mfu: float | None = None
    gpu_use: float | None = None
    """In percent."""
    reference: float | None = None
    """A published figure for one GPU, or for the bus."""
    reference_kind: str | None = None
    """`same` work, a `floor` that a healthy GPU should reach, or the hardware's `peak`."""
    reference_source: str | None = None
    of_reference: float | None = None
    """The figure as a share of that."""
    latency_ms: Mapping[str, float] = field(default_factory=dict)
    """Of a load test: the mean of the runs, for each of their figures."""
    failed_requests: int | None = None
    """In all of its runs, also those without a figure."""


class PointFigures(NamedTuple):
    point: BenchPoint
    figures: Figures


def figures_of(result: BenchResult) -> list[Figures]:
    """One for each of the result's points."""
    figures = [replace(_figures(point), failed_requests=_failed_requests(point)) for point in result.points]
    for family in scaling_families(result, figures):
        smallest_size, smallest_index = family[0]
        ideal_per_size = (figures[smallest_index].total or 0) / smallest_size
        for size, index in family:
            efficiency = (figures[index].total or 0) / (ideal_per_size * size)
            figures[index] = replace(figures[index], efficiency=efficiency)
    return figures


def points_with_figures(result: BenchResult) -> list[PointFigures]:
    return list(map(PointFigures, result.points, figures_of(result)))


def scaling_families(result: BenchResult, all_figures: list[Figures]) -> list[list[tuple[int, int]]]:
    """Groups of points that differ only in size. Each point is given as its size and its index."""
    families: dict[object, list[tuple[int, int]]] = {}
    for index, (point, figures) in enumerate(zip(result.points, all_figures, strict=True)):
        size = point.nodes if figures.device == "cpu" else figures.gpus
        if not figures.total or not size:
            continue
        other_settings = tuple(
            (key, value) for key, value in point.settings.items() if key not in SIZE_SETTINGS
        )
        in_common = (other_settings, figures.unit, figures.device, figures.gpu)
        families.setdefault(in_common, []).append((size, index))
    return [sorted(family) for family in families.values() if len({size for size, _ in family}) > 1]


def _figures(point: BenchPoint) -> Figures:
    measured = point.measured
    if not measured:
        return _without_a_figure(point)
    first = measured[0]
    rates = [measurement.steady or 0 for measurement in measured]
    steady = fmean(rates)
    figures = Figures("ok", runs=len(measured), steady=steady, unit=first.unit, scope=first.scope)
    figures = replace(figures, latency_ms=mean_latency(measured))
    if len(rates) > 1:
        figures = replace(figures, noise=stdev(rates) / steady)
    uses = [gpu.use for measurement in measured for gpu in measurement.gpu_use if gpu.use is not None]
    if uses:
        figures = replace(figures, gpu_use=fmean(uses))

    gpu_count = None
    if first.facts.get("device") == "cpu":
        figures = replace(figures, device="cpu")
    else:
        gpu_count = _gpu_count(point, first)
        figures = _with_hardware(figures, point, gpu_count)
    total, per_gpu = _total_and_per_gpu(steady, first.scope, gpu_count)
    tflops = _tflops_per_gpu(point, per_gpu)
    mfu = _mfu(point, figures.gpu, tflops)
    figures = replace(figures, total=total, per_gpu=per_gpu, tflops_per_gpu=tflops, mfu=mfu)
    return _with_reference(figures, point, per_gpu or steady)


def _with_reference(figures: Figures, point: BenchPoint, rate: float) -> Figures:
    reference = reference_for(point, figures.gpu, figures.gpus)
    if reference is None:
        return figures
    return replace(
        figures,
        reference=reference.value,
        reference_kind=reference.kind,
        reference_source=reference.source,
        of_reference=rate / reference.value,
    )


def _failed_requests(point: BenchPoint) -> int | None:
    counts = [run.measurement.facts.get("failed_requests") for run in point.runs if run.measurement]
    known = [count for count in counts if isinstance(count, int)]
    if not known:
        return None
    return sum(known)


def _without_a_figure(point: BenchPoint) -> Figures:
    for run in point.runs:
        if run.measurement:
            return Figures(run.measurement.outcome, run.measurement.reason)
    return Figures("pending")


def _gpu_count(point: BenchPoint, measurement: Measurement) -> float | None:
    """The program's own count comes first, as it may have used fewer than the job had."""
    return _positive(measurement.facts.get("gpus")) or point.gpus or len(measurement.gpu_use) or None


def _with_hardware(figures: Figures, point: BenchPoint, gpu_count: float | None) -> Figures:
    """What the runs sampled comes first, then what the program said, then what the site did."""
    measured = point.measured
    sampled = [gpu for measurement in measured for gpu in measurement.gpu_use]
    model = _distinct(gpu.name for gpu in sampled) or measured[0].facts.get("gpu") or point.gpu
    figures = replace(figures, driver=_distinct(gpu.driver for gpu in sampled) or point.driver)
    if model:
        figures = replace(figures, device="gpu", gpu=str(model))
    if gpu_count:
        figures = replace(figures, device="gpu", gpus=int(gpu_count))
    return figures


def _total_and_per_gpu(
    steady: float, scope: str | None, gpus: float | None
) -> tuple[float | None, float | None]:
    if scope == "global" and gpus:
        return steady, steady / gpus
    if scope == "global":
        return steady, None
    if scope == "per-gpu" and gpus:
        return steady * gpus, steady
    if scope == "per-gpu":
        return None, steady
    return None, None


def _tflops_per_gpu(point: BenchPoint, rate_per_gpu: float | None) -> float | None:
    """From the work in one sample, or else as the program reported it."""
    measured = point.measured
    flops = point.flops or _positive(measured[0].facts.get("flops"))
    if rate_per_gpu and flops:
        return rate_per_gpu * flops / 1e12
    reported = [_positive(measurement.facts.get("tflops_per_gpu")) for measurement in measured]
    if not any(reported):
        return None
    return fmean(tflops for tflops in reported if tflops)


def _mfu(point: BenchPoint, model: str | None, tflops: float | None) -> float | None:
    if not model or not tflops or point.gpu_part:
        return None
    precision = point.precision or str(point.measured[0].facts.get("precision", "bf16"))
    peak = peak_tflops(model, precision)
    if not peak:
        return None
    return tflops / peak


def _positive(fact: object) -> float | None:
    """A fact may come from a stored result, and be anything."""
    if isinstance(fact, int | float) and 0 < fact < 1e30:
        return fact
    return None


def _distinct(names: Iterable[str]) -> str:
    return " + ".join(sorted(set(names)))
