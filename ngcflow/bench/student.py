"""Student's t distribution, which the standard library lacks and which is not worth SciPy's size."""

from __future__ import annotations

import math


def cdf(t: float, freedom: int) -> float:
    """The chance of a value under `t`, by the finite series for whole degrees of freedom."""
    angle = math.atan(t / math.sqrt(freedom))
    is_odd = freedom % 2
    term = math.cos(angle) if is_odd else 1.0
    total = 0.0
    for order in range(is_odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (order + 1) / (order + 2)
    inside = math.sin(angle) * total
    if is_odd:
        inside = (angle + inside) * 2 / math.pi
    return max((1 + inside) / 2, 0)
