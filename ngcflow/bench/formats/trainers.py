"""NeMo AutoModel, NeMo RL, BioNeMo's recipes and MaxText, which print a rate or a time for each step."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ngcflow.bench.formats.reader import NAN_LOSS, NUMBER, FormatReader, Series, StepReadings


class StepLine(NamedTuple):
    """A line with the group `rate` or `seconds`, and perhaps `step` and `tflops`."""

    pattern: re.Pattern[str]
    unit: str
    scope: str = "global"


class StepLineReader(FormatReader):
    lines: Sequence[StepLine] = ()
    """The first of these that the log has gives the figure."""

    def __init__(self) -> None:
        super().__init__()
        self._readings = [StepReadings() for _ in self.lines]

    @property
    def count(self) -> int:
        return next((readings.count for readings in self._readings if readings.count), 0)

    def read(self, line: str) -> None:
        for kind, readings in zip(self.lines, self._readings, strict=True):
            found = kind.pattern.search(line)
            if found:
                self._add(found.groupdict(), readings)
                return

    def _add(self, groups: dict[str, str], readings: StepReadings) -> None:
        rate = float(groups.get("rate") or groups["seconds"])
        if not rate:
            return
        if "seconds" in groups:
            rate = 1 / rate
        readings.add(rate, groups.get("step"))
        if "tflops" in groups:
            self.facts["tflops_per_rate"] = float(groups["tflops"]) / rate

    def series(self) -> Series:
        kind, readings = next(pair for pair in zip(self.lines, self._readings, strict=True) if pair[1].count)
        return Series(readings.values, kind.unit, kind.scope, facts=self.facts)


class AutomodelReader(StepLineReader):
    name = "nemo-automodel"
    framework = "cuda"
    markers = (b"| tps ", b"Max iter time: ", b"[TRAIN] step=")
    lines = (
        StepLine(re.compile(rf"step +(?P<step>\d+) \| .*\| tps (?=\d+\.\d)(?P<rate>{NUMBER})"), "tokens/s"),
        StepLine(re.compile(rf"step=(?P<step>\d+) .* samples_per_sec=(?P<rate>{NUMBER}) "), "samples/s"),
        StepLine(re.compile(rf"Max iter time: (?P<seconds>{NUMBER}) seconds"), "steps/s", "steps"),
    )

    def read(self, line: str) -> None:
        super().read(line)
        if "| loss nan" in line or "| loss inf" in line:
            self.failure = NAN_LOSS


class NemoRlReader(StepLineReader):
    """Both figures cover a whole step, with its generation. Supervised training prints only the time."""

    name = "nemo-rl"
    framework = "cuda"
    markers = (b"E2E (Tokens/sec): ", b"Total step time: ")
    lines = (
        StepLine(re.compile(rf"E2E \(Tokens/sec\): (?=\d+\.\d)(?P<rate>{NUMBER})"), "tokens/s"),
        StepLine(re.compile(rf"Total step time: (?P<seconds>{NUMBER})s"), "steps/s", "steps"),
    )


class BionemoReader(StepLineReader):
    name = "bionemo"
    framework = "cuda"
    markers = (b" tokens_per_second_per_gpu: ",)
    lines = (
        StepLine(re.compile(rf" tokens_per_second_per_gpu: (?P<rate>{NUMBER}),"), "tokens/s/GPU", "per-gpu"),
    )


class MaxtextReader(StepLineReader):
    name = "maxtext"
    markers = (b"Tokens/s/device: ",)
    lines = (
        StepLine(
            re.compile(
                rf"completed step: (?P<step>\d+), .{{0,40}}TFLOP/s/device: (?P<tflops>{NUMBER}), "
                rf"Tokens/s/device: (?P<rate>{NUMBER}),"
            ),
            "tokens/s/GPU",
            "per-gpu",
        ),
    )
