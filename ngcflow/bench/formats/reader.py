"""What every format's reader has in common."""

from __future__ import annotations

import json
import re
from array import array
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

NUMBER = r"\d{1,15}(?:\.\d{0,20})?(?:[eE][-+]?\d{1,2})?"
CONFIGURED_BATCH = re.compile(r"(?<![\w.])global_batch_size: (\d{1,9})\s*$")
MAX_READINGS = 400_000
# These bounds are far beyond any real figure, yet no product of a few numbers within them overflows.
_SMALLEST = 1e-24
_LARGEST = 1e24
_NAN_LOSS_IN_BAR = re.compile(r"(?<!val_)loss\w{0,40}=-?(nan|inf)")
_decode_json = json.JSONDecoder().raw_decode

# What the scanner searches a log for, to find the lines that a reader wants.
Marker = bytes | re.Pattern[bytes]


class RunFailure(NamedTuple):
    """Why a run's figure does not count."""

    outcome: str
    reason: str


NAN_LOSS = RunFailure("nan-loss", "the loss is not a number")


def failed_requests(failed: int, total: int) -> RunFailure:
    return RunFailure("failed-requests", f"{failed:,} of {total:,} requests failed")


class Series(NamedTuple):
    """What a log says, as rates."""

    values: Sequence[float]
    unit: str
    scope: str = "global"
    kind: Literal["series", "whole", "plateau"] = "series"
    """`whole` is one figure for the whole run, and `plateau` has a reading for each message size."""
    facts: Mapping[str, Any] = {}
    """Such as gpus, gpu, batch, device, precision; and flops or tflops_per_rate, for MFU."""
    notes: Sequence[str] = ()
    failure: RunFailure | None = None
    """A failure that later lines could still put right, unlike `FormatReader.failure`."""
    latency: Mapping[str, float] = {}
    """In milliseconds, by the keys of bench/latency.py."""


class StepReadings:
    """One reading for each step, however many ranks print it. Beyond MAX_READINGS they are thinned evenly."""

    def __init__(self) -> None:
        self.values = array("d")
        self.count = 0
        self._stride = 1
        self._recent_steps: deque[object] = deque(maxlen=4)

    def add(self, value: float, step: object = None) -> None:
        if not _SMALLEST < value < _LARGEST:
            return
        if step is not None and step in self._recent_steps:
            return
        self._recent_steps.append(step)
        if self.count % self._stride == 0:
            self.values.append(value)
        self.count += 1
        if len(self.values) >= MAX_READINGS:
            self.values = self.values[::2]
            self._stride *= 2


class FormatReader:
    """Reads one format. It gets only the lines with its markers, without colour but with any prefix."""

    name = ""
    unit = "samples/s"
    scope = "global"
    markers: Sequence[Marker] = ()
    """These occur in the lines with readings. Plain bytes are searched many times faster than a pattern."""
    context_markers: Sequence[Marker] = ()
    """These occur in lines that matter only near the start or the end of the log."""
    framework: Literal["tensorflow", "cuda", "any"] = "any"
    """Whose warnings of a missing GPU apply. A `cuda` program cannot run without one, so none do."""
    may_serve_a_trainer = False
    """Its lines may be those of an engine inside a training program, whose own bar then comes first."""

    def __init__(self) -> None:
        self.readings = StepReadings()
        self.facts: dict[str, Any] = {}
        self.latency: dict[str, float] = {}
        self.failure: RunFailure | None = None
        """A failure that only this format can tell."""
        self.why_no_readings: RunFailure | None = None
        """Set once the log shows the program, if it may run without printing any."""

    @property
    def count(self) -> int:
        """How many lines with a figure it has read."""
        return self.readings.count

    def read(self, line: str) -> None:
        raise NotImplementedError

    def series(self) -> Series:
        """The readings so far. It may be called again, after more lines."""
        return Series(self.readings.values, self.unit, self.scope, facts=self.facts, latency=self.latency)

    def single_figure(self, value: float, *notes: str) -> Series:
        """The series of a program that gives one figure for its whole run."""
        return Series([value], self.unit, self.scope, "whole", self.facts, notes, latency=self.latency)


def as_number(value: object) -> float | None:
    """A count or a measure, from JSON or text; None for anything else."""
    if value is True or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    if number == 0 or _SMALLEST < number < _LARGEST:
        return number
    return None


def json_after(marker: str, line: str) -> dict[str, Any]:
    """The JSON object that follows the marker. It is empty if the line was cut off."""
    start = line.find("{", max(line.find(marker), 0))
    if start < 0:
        return {}
    try:
        fields: dict[str, Any] = _decode_json(line, start)[0]
    except (ValueError, RecursionError):
        return {}
    return fields


def failure_in_bar(last_line: str) -> RunFailure | None:
    """A progress bar shows nan until it has a first loss, so only its last line counts."""
    if _NAN_LOSS_IN_BAR.search(last_line):
        return NAN_LOSS
    return None
