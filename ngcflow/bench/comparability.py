"""Why two points of a benchmark cannot be compared, and what else differs between them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from statistics import fmean

from ngcflow.bench import latency
from ngcflow.bench.figures import Figures, PointFigures
from ngcflow.bench.formats.reader import as_number
from ngcflow.bench.hiding import HIDDEN
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.results import BenchPoint, pinned_image
from ngcflow.errors import InputError, short_digests
from ngcflow.images.hardware import parse_gpu

# How much greater the share of slow readings may be in the new runs.
MAX_MORE_STALLS = 0.15
# The lengths of prompts and answers are drawn at random, so their means vary a little.
_MAX_CHANGE_OF_LENGTH = 0.1
_OF_A_LOAD = ("model", "concurrency", "request_rate", "endpoint", "option_list")


def unusable_figures(was: Figures, now: Figures) -> str | None:
    """Why the two figures cannot be compared, even by force."""
    if not was.steady:
        return f"the base has no figure: {was.reason or was.outcome}"
    if not now.steady:
        return f"the new result has no figure: {now.reason or now.outcome}"
    if (was.unit, was.scope) != (now.unit, now.scope):
        return f"the base is in {was.unit} ({was.scope}), and the new result in {now.unit} ({now.scope})"
    return None


def different_setup(was: PointFigures, now: PointFigures) -> str | None:
    """The first known difference in what is measured. A new image or driver is what people compare."""
    for name, old, new in _aspects(was, now):
        if old is not None and new is not None and old != new:
            return f"the {name} was {old}, and is {new}"
    commands = (was.point.command, now.point.command)
    if None not in commands and commands[0] != commands[1]:
        return "the command has changed"
    return _changed_variable(was.point, now.point)


def _aspects(was: PointFigures, now: PointFigures) -> Iterator[tuple[str, object, object]]:
    """Each aspect of the set-up: its name, its old value and its new one. What is not known is None."""
    old_run = was.point.measured[0]
    new_run = now.point.measured[0]
    yield "device", was.figures.device or "gpu", now.figures.device or "gpu"
    if old_run.gpu_use and new_run.gpu_use:
        yield "GPU", was.figures.gpu, now.figures.gpu
    else:
        yield "GPU", _model(was.figures.gpu), _model(now.figures.gpu)
    yield "number of GPUs", was.figures.gpus, now.figures.gpus
    if was.point.gpus and now.point.gpus:
        yield "part of a GPU", was.point.gpu_part or "all", now.point.gpu_part or "all"
    yield "number of nodes", was.point.nodes, now.point.nodes
    yield "log format", old_run.format, new_run.format
    for fact in ("batch", "sequence", "precision", "largest_bytes", *_OF_A_LOAD):
        yield fact.replace("_", " "), old_run.facts.get(fact), new_run.facts.get(fact)
    for fact in ("input_tokens", "output_tokens"):
        old = as_number(old_run.facts.get(fact))
        new = as_number(new_run.facts.get(fact))
        if old and new and not math.isclose(old, new, rel_tol=_MAX_CHANGE_OF_LENGTH):
            yield f"mean number of {fact.replace('_', ' ')}", f"{old:g}", f"{new:g}"


def _model(gpu: str | None) -> str | None:
    """A site's H100 is nvidia-smi's NVIDIA H100 80GB HBM3."""
    if not gpu:
        return None
    try:
        return parse_gpu(gpu).name
    except InputError:
        return re.sub(r"(?i)^nvidia ", "", gpu)


def _changed_variable(old: BenchPoint, new: BenchPoint) -> str | None:
    if old.env is None or new.env is None:
        return None
    for name in sorted({*old.env, *new.env}):
        values = {old.env.get(name), new.env.get(name)}
        # A hidden value may be the same as the other one.
        if len(values) > 1 and (None in values or HIDDEN not in values):
            return f"env.{name} has changed"
    return None


def hidden_problem(old: BenchPoint, new: BenchPoint, threshold: float) -> str | None:
    """A problem of the new runs that their steady rate does not show, and that must not pass a gate."""
    failed = len(new.runs) - len(new.measured)
    if failed:
        return f"{failed} of the {len(new.runs)} new runs gave no figure"
    failed = sum(int(as_number(run.facts.get("failed_requests")) or 0) for run in new.measured)
    if failed:
        return f"{failed:,} of the new requests failed"
    gap = _gap_in_a_load_test(old, new)
    if gap:
        return gap
    was = share_of_slow_readings(old)
    now = share_of_slow_readings(new)
    if now - was > MAX_MORE_STALLS:
        return f"the new runs are slow for {now:.0%} of their readings, and the base for {was:.0%}"
    return _longer_stalls(old, new, threshold)


def _gap_in_a_load_test(old: BenchPoint, new: BenchPoint) -> str | None:
    """A log may be cut off after its throughput, and some tools count only the requests that succeeded."""
    lost = latency.lost_headline(latency.mean_latency(old.measured), latency.mean_latency(new.measured))
    if lost:
        return f"the new result lacks the {latency.name_of(lost)}, which the base has"
    fewest = min(as_number(run.facts.get("requests")) or 0 for run in old.measured)
    for run in new.measured:
        answered = as_number(run.facts.get("requests"))
        if answered and answered < fewest and "failed_requests" not in run.facts:
            return f"{answered:,.0f} requests succeeded, against {fewest:,.0f}, and the rest may have failed"
    return None


def _longer_stalls(old: BenchPoint, new: BenchPoint, threshold: float) -> str | None:
    """A few stalls can take most of a run's time. One may be chance, so every repeat must show the loss."""
    if min(len(old.measured), len(new.measured)) < 2:
        return None
    was = max(map(_share_of_time_lost, old.measured))
    now = min(map(_share_of_time_lost, new.measured))
    if 1 - now >= (1 - was) * (1 - threshold):
        return None
    return f"every new run loses {now:.0%} of its time or more to stalls, and the base at most {was:.0%}"


def _share_of_time_lost(measurement: Measurement) -> float:
    """To stalls and the closing dip, if each reading is for the same amount of work."""
    assert measurement.steady
    readings = measurement.readings
    slow = [readings[at] for at in measurement.stalls if at < len(readings)]
    if measurement.closing:
        slow += readings[-measurement.closing :]
    # A rate of 0 is for a span of time, and not for an amount of work.
    lost = sum(measurement.steady / rate - 1 for rate in slow if 0 < rate < measurement.steady)
    return lost / (lost + max(len(readings) - measurement.warmup, 1))


def share_of_slow_readings(point: BenchPoint) -> float:
    shares = []
    for measurement in point.measured:
        slow = len(measurement.stalls) + measurement.closing
        after_warmup = len(measurement.readings) - measurement.warmup
        shares.append(slow / max(after_warmup, 10))
    return fmean(shares)


def notes_on(was: PointFigures, now: PointFigures) -> list[str]:
    """The differences that leave two points comparable, and may explain a change."""
    notes = []
    old_image = short_digests(pinned_image(was.point) or "")
    new_image = short_digests(pinned_image(now.point) or "")
    if _both_known_and_different(old_image, new_image):
        notes.append(f"the image was {old_image}, and is {new_image}")
    if _both_known_and_different(was.figures.driver, now.figures.driver):
        notes.append(f"the driver was {was.figures.driver}, and is {now.figures.driver}")
    if _both_known_and_different(was.point.cpus, now.point.cpus):
        notes.append(f"the number of CPUs was {was.point.cpus:g}, and is {now.point.cpus:g}")
    if was.figures.noise is None and now.figures.noise is None:
        source = "taken from within the runs"
        if now.point.measured[0].spread is None:
            source = "only assumed"
        notes.append(f"with one run a side, the noise is {source}; repeats would measure it")
    return notes


def _both_known_and_different(old: object, new: object) -> bool:
    return bool(old) and bool(new) and old != new
