"""The latency figures of a load test, in milliseconds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ngcflow.bench.measurement import Measurement

_KINDS = {"request": "latency", "ttft": "TTFT", "itl": "ITL"}
KEYS = tuple(f"{kind}_{statistic}" for kind in _KINDS for statistic in ("p50", "p99", "mean"))
"""Of a whole request, of its first token, and of each later token."""
# The first of each group that is known is shown and compared. Some tools give only a mean.
_HEADLINES = (("ttft_p50", "ttft_mean"), ("request_p50", "request_mean"), ("request_p99",))


def name_of(key: str) -> str:
    """Such as `p99 latency`."""
    kind, _, statistic = key.partition("_")
    return f"{statistic} {_KINDS[kind]}"


def headline_keys(*latencies: Mapping[str, float]) -> list[str]:
    """The main figures that all of `latencies` have."""
    found = []
    for group in _HEADLINES:
        known = [key for key in group if all(key in latency for latency in latencies)]
        found += known[:1]
    return found


def lost_headline(old: Mapping[str, float], new: Mapping[str, float]) -> str | None:
    """A main figure of `old` for which `new` has nothing to compare."""
    for group in _HEADLINES:
        known = [key for key in group if key in old]
        if known and not any(key in new for key in known):
            return known[0]
    return None


def mean_latency(runs: Sequence[Measurement]) -> dict[str, float]:
    """The mean of each figure that all the runs have."""
    shared = [key for key in KEYS if all(run.latency_ms.get(key) for run in runs)]
    return {key: fmean(run.latency_ms[key] for run in runs) for key in shared}


def noise_of(runs: Sequence[Measurement], key: str) -> float | None:
    """The standard deviation of one figure, as a share of its mean."""
    values = [run.latency_ms[key] for run in runs]
    if len(values) < 2:
        return None
    return stdev(values) / fmean(values)
