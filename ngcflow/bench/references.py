"""Whether a figure is normal: the published one that it may fairly stand beside, if there is any."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from ngcflow.bench.measurement import Measurement
from ngcflow.bench.peaks import peak_tflops, plain_name
from ngcflow.bench.published import MATMUL_SOURCE, PUBLISHED
from ngcflow.bench.results import BenchPoint


class ReferenceFigure(NamedTuple):
    value: float
    kind: str
    source: str


class _Training(NamedTuple):
    unit: str
    flops: float
    """For one image or token. It tells the model and its size, also in a bare log."""
    least_batch: int
    """For each GPU. A smaller one leaves the GPU waiting, so no floor holds."""


_TRAININGS = {
    "resnet50": _Training("images/s", 24_535_105_536, 128),
    "gpt": _Training("tokens/s", 854_654_976, 16),
    "gpt-large": _Training("tokens/s", 9_073_852_416, 8),
}
# Smaller messages do not reach the published bandwidth.
_LEAST_MESSAGE_BYTES = 4 << 30
# A smaller buffer stays partly in the GPU's cache, which is faster than its memory.
_LEAST_BUFFER_BYTES = 512 << 20


def reference_for(point: BenchPoint, gpu: str | None, gpus: int | None) -> ReferenceFigure | None:
    """For a point that has a figure, and ran on `gpus` of the model `gpu`."""
    if not gpu or not gpus or point.gpu_part:
        return None
    measurement = point.measured[0]
    work = _work_of(point, measurement, gpus)
    if work == "matmul":
        peak = peak_tflops(gpu, str(measurement.facts.get("precision")))
        return ReferenceFigure(peak, "peak", MATMUL_SOURCE) if peak else None
    name = plain_name(gpu)
    for published in PUBLISHED:
        for model, value in published.by_gpu.items():
            if published.work == work and name and re.fullmatch(model, name):
                return ReferenceFigure(value, published.kind, published.source)
    return None


def _work_of(point: BenchPoint, measurement: Measurement, gpus: int) -> str | None:
    if measurement.format == "nccl-tests":
        return "all-reduce" if _is_all_reduce_in_a_node(point, measurement, gpus) else None
    if measurement.format != "ngcflow":
        return None
    test = measurement.facts.get("test")
    if test == "matmul" and measurement.unit == "TFLOP/s":
        return "matmul"
    if test in ("memory", "to-gpu", "from-gpu"):
        return _copy_of(str(test), measurement, gpus)
    # Between nodes the network decides, of which the sources say nothing.
    if (point.nodes or 1) > 1 or gpus > 8:
        return None
    return _training_of(measurement, gpus)


def _copy_of(test: str, measurement: Measurement, gpus: int) -> str | None:
    size = measurement.facts.get("buffer_bytes")
    if measurement.unit != "GB/s" or not isinstance(size, int | float) or size < _LEAST_BUFFER_BYTES:
        return None
    # Several GPUs may share a link to the host.
    if test != "memory" and gpus > 1:
        return None
    return test


def _training_of(measurement: Measurement, gpus: int) -> str | None:
    facts = measurement.facts
    flops = facts.get("flops")
    batch = facts.get("batch")
    if not isinstance(flops, int | float) or not isinstance(batch, int):
        return None
    if facts.get("precision") not in ("bf16", "fp16") or not str(facts.get("software")).endswith("compiled"):
        return None
    for name, training in _TRAININGS.items():
        is_that_model = measurement.unit == training.unit and math.isclose(flops, training.flops)
        if is_that_model and batch >= training.least_batch * gpus:
            return name
    return None


def _is_all_reduce_in_a_node(point: BenchPoint, measurement: Measurement, gpus: int) -> bool:
    """A table of nccl-tests does not name its collective, so only the command can tell."""
    largest = measurement.facts.get("largest_bytes")
    if not isinstance(largest, int | float) or largest < _LEAST_MESSAGE_BYTES:
        return False
    programs = set(re.findall(r"\w+(?=_perf)", " ".join(point.command or ())))
    return programs == {"all_reduce"} and point.nodes == 1 and gpus == 8
