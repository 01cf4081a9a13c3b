"""How much a run differs from the next one on the same nodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

_LEAST_NOISE = 0.001
# A point is erratic if it varies five times as much as the others, once those are known well enough.
_ERRATIC_VARIANCE = 25
_FREEDOM_TO_TELL = 6
# From here on, Student's distribution hardly changes, and its series only gets longer.
_MOST_FREEDOM = 100


class Noise(NamedTuple):
    variance: float
    """Of the logarithm of one run's rate."""
    freedom: int
    """0 if nothing has run twice."""


def noise_of_each(samples: Sequence[Sequence[float]]) -> list[Noise]:
    """The samples share one estimate, but an erratic one keeps its own, so that it spoils no other's."""
    squares = [_sum_of_squares(sample) for sample in samples]
    freedoms = [len(sample) - 1 for sample in samples]
    all_squares = sum(squares)
    all_freedom = sum(freedoms)
    erratic = {}
    for index, (square, freedom) in enumerate(zip(squares, freedoms, strict=True)):
        own = _noise(square, freedom)
        others = _noise(all_squares - square, all_freedom - freedom)
        if others.freedom >= _FREEDOM_TO_TELL and own.variance > _ERRATIC_VARIANCE * others.variance:
            erratic[index] = own
    shared = _noise(
        all_squares - sum(squares[index] for index in erratic),
        all_freedom - sum(freedoms[index] for index in erratic),
    )
    return [erratic.get(index, shared) for index in range(len(samples))]


def variance_of_median(count: int) -> float:
    """That of the median of `count` values, as a share of one value's."""
    return min(1, math.pi / 2 / count)


def _sum_of_squares(sample: Sequence[float]) -> float:
    mean = fmean(sample)
    return sum((value - mean) ** 2 for value in sample)


def _noise(squares: float, freedom: int) -> Noise:
    variance = squares / max(freedom, 1)
    return Noise(max(variance, _LEAST_NOISE**2), min(freedom, _MOST_FREEDOM))
