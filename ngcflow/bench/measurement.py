"""What one log says of its throughput: its figure, or the reason why it has none."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ngcflow.bench.gpu_use import GpuUse

_MAX_KEPT_IN_A_RESULT = 2_000_000


@dataclass(frozen=True)
class Measurement:
    """What one log says of its throughput."""

    outcome: str
    """`ok`, `no-readings`, `too-few`, `nan-loss`, `failed-check`, `failed-requests` or `cpu-fallback`.

    Also `incomplete`, if a summary or a part of the log is missing, and of a job `failed`.
    """
    reason: str | None = None
    format: str | None = None
    steady: float | None = None
    """It is None unless the outcome is `ok`."""
    unit: str | None = None
    scope: str | None = None
    """What the figure covers: `global`, `per-gpu`, `steps` or `bus`."""
    spread: float | None = None
    """The robust standard deviation of the steady readings, as a share of `steady`."""
    method: str | None = None
    readings: tuple[float, ...] = ()
    warmup: int = 0
    """How many readings at the start are set aside; `closing` is the same for the end."""
    stalls: tuple[int, ...] = ()
    """The indices of the others that are set aside."""
    closing: int = 0
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What else the log tells, such as gpus, gpu, device, batch and tflops_per_gpu."""
    gpu_use: tuple[GpuUse, ...] = ()
    notes: tuple[str, ...] = ()
    latency_ms: Mapping[str, float] = field(default_factory=dict)
    """Of a load test, by keys such as request_p99, ttft_p50 and itl_mean."""

    def spoilt(self, outcome: str, reason: str) -> Measurement:
        """The same readings, with no figure."""
        return replace(self, outcome=outcome, reason=reason, steady=None, spread=None, latency_ms={})

    def thinned(self, runs: int) -> Measurement:
        """The same figure, with its share of the readings and samples that a result of `runs` keeps."""
        limit = most_readings_kept(runs)
        sample_stride = _stride(sum(len(gpu.timeline) for gpu in self.gpu_use), limit)
        gpus = tuple(replace(gpu, timeline=gpu.timeline[::sample_stride]) for gpu in self.gpu_use)
        stride = _stride(len(self.readings), limit)
        readings = self.readings[::stride]
        before_closing = math.ceil((len(self.readings) - self.closing) / stride)
        return replace(
            self,
            readings=readings,
            warmup=math.ceil(self.warmup / stride),
            stalls=tuple(at // stride for at in self.stalls if at % stride == 0),
            closing=len(readings) - before_closing,
            gpu_use=gpus,
        )


def most_readings_kept(runs: int) -> int:
    """Of each run, in a result of that many."""
    return max(_MAX_KEPT_IN_A_RESULT // runs, 100)


def _stride(count: int, limit: int) -> int:
    return max(math.ceil(count / limit), 1)
