"""Whether the new image did less of the work, which a steady rate does not show.

A program that hangs, or gives up and exits with 0, has the usual rate until then. Only an upgrade can tell,
as there both sides have the same command and the same time limit.
"""

from __future__ import annotations

from statistics import fmean

from ngcflow.bench.measurement import Measurement, most_readings_kept
from ngcflow.bench.results import BenchPoint

# It leaves room for a slower start, and for a reading more or less.
_LEAST_SHARE_OF_READINGS = 2 / 3
# Beyond this, reading the log may have thinned them.
_MOST_COUNTED = 100_000


def shortfall(old: BenchPoint, new: BenchPoint, runs: int) -> str | None:
    """Both points have a figure. `runs` is the number in the whole result."""
    if any(map(_timed_out, new.measured)) and not any(map(_timed_out, old.measured)):
        return "the old image finishes, but a run with the new one went on until its time limit"
    was = min(len(measurement.readings) for measurement in old.measured)
    now = min(len(measurement.readings) for measurement in new.measured)
    if now >= min(most_readings_kept(runs) / 2, _MOST_COUNTED):
        return None
    # A faster program has fewer readings if it prints by the clock, and a slower one if its time runs out.
    rates = sorted(fmean(one.steady or 0 for one in side.measured) for side in (old, new))
    if now >= was * rates[0] / rates[1] * _LEAST_SHARE_OF_READINGS:
        return None
    return (
        f"a run with the new image gave {now:,} readings, and the old one at least {was:,}, "
        "so it may have hung, started late or stopped early"
    )


def _timed_out(measurement: Measurement) -> bool:
    return measurement.facts.get("ended_by") == "time-limit"
