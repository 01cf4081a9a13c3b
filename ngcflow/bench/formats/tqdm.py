"""Progress bars: Lightning's, whose rate is the epoch's mean so far, and plain tqdm's, which is smoothed."""

from __future__ import annotations

import re
from array import array
from functools import lru_cache

from ngcflow.bench.formats.reader import MAX_READINGS, FormatReader, Series, failure_in_bar
from ngcflow.bench.formats.running_mean import START, interval_rates, rounding_error

_STEPS = "(?:it|batch(?:es)?|steps?|iters?)"
# As in "37/500 [01:02<12:34, 1.50it/s". The total and the time left may be missing.
_BAR = re.compile(
    r"(?P<count>\d{1,12})(?:/(?P<total>\d+|\?)|it)? "
    r"\[(?:(?P<hours>\d{1,5}):)?(?P<minutes>\d\d):(?P<seconds>\d\d)(?:<[\d:?]+)?, *"
    rf"(?P<figure>\d{{1,9}}\.\d{{1,9}}) ?(?:(?P<per_second>{_STEPS}/s)|s/{_STEPS})"
)
_LONGEST_COUNTS = 28
_TRAINING = re.compile(r"(?i)\bepoch\b|\btrain")
_NOT_TRAINING = re.compile(r"(?i)val|test|split")
_OTHER_WORK = re.compile(
    r"(?i)valid|\bval\b|sanity|test|eval|predict|infer|load|fetch|\bmap\b|filter|token|extract|resolv|generat"
    r"|process|writ|sav|shard|scan|cach|convert|pars|read|captur|sampl|index|prepar|build|creat"
    r"|warm|compil|autotun|render|adding"
)
_EPOCH = re.compile(r"(?i)epoch:? *\[?(\d+)")
_MAX_BARS = 64


@lru_cache(maxsize=256)
def _label(prefix: str) -> str | None:
    """What kind of bar follows this text: empty if that is unknown, and None if it is not training."""
    before_percent = re.split(r"\d%", prefix)[0]
    words = re.sub(r"[\d\W]+", " ", before_percent[-60:]).strip()
    if _TRAINING.search(words) and not _NOT_TRAINING.search(words):
        return "epoch" if "poch" in words else "training"
    if _OTHER_WORK.search(words):
        return None
    return ""


class _Pass:
    """One bar from its start, such as one epoch."""

    def __init__(self) -> None:
        self.cells = array("d")
        """Four numbers for each update: the steps, the clock, the printed rate and its rounding error."""
        self.last_steps = 0
        self.last_clock = 0

    def rates(self) -> list[float]:
        steps, clocks, printed_rates, errors = (self.cells[column::4] for column in range(4))
        by_clock = [(step, clock + 0.5, 0.5) for step, clock in zip(steps, clocks, strict=True)]
        by_mean = [
            (step, step / rate, step / rate * error)
            for step, rate, error in zip(steps, printed_rates, errors, strict=True)
        ]
        is_running_mean = all(
            abs(seconds - clock) <= error + 0.6
            for (_, seconds, error), (_, clock, _) in zip(by_mean, by_clock, strict=True)
        )
        if is_running_mean:
            most_exact = [min(pair, key=lambda one: one[2]) for pair in zip(by_mean, by_clock, strict=True)]
            rates = interval_rates([START, *most_exact])
            if len(rates) >= 3:
                return rates
            return [printed_rates[-1]]
        if errors[-1] > 0.01:
            # The printed rate has too few digits, so the clock may be more exact.
            rates = interval_rates(by_clock)
            if len(rates) >= 3:
                return rates
        return list(printed_rates)


class TqdmReader(FormatReader):
    name = "tqdm"
    unit = "it/s"
    scope = "steps"
    markers = (b"it/s", b"s/it", b"batch/s", b"s/batch", b"step/s", b"s/step")

    def __init__(self) -> None:
        super().__init__()
        self._bars: dict[tuple[str, str], list[_Pass]] = {}
        """The passes of each bar, by its label and its total."""
        self._last_line = ""

    def read(self, line: str) -> None:
        # The search starts near the bracket, as each digit before it would be tried.
        bar = _BAR.search(line, max(line.find(" [") - _LONGEST_COUNTS, 0))
        start = 0
        while bar:
            label = _label(line[start : bar.start()].partition("|")[0][-80:])
            if label is not None:
                self._read_bar(label, bar)
            start = max(line.find("]", bar.end()), bar.end())
            bar = _BAR.search(line, bar.end())

    def _read_bar(self, label: str, bar: re.Match[str]) -> None:
        count, total, hours, minutes, seconds, printed, per_second = bar.groups()
        if not label and not total:
            return  # A bare count with no end is how data is prepared.
        steps = int(count)
        rate = float(printed)
        if not steps or not rate:
            return
        passes = self._bars.get((label, total))
        current: _Pass | None
        if passes and steps > passes[-1].last_steps:
            current = passes[-1]
        else:
            current = self._begin_pass(label, total, steps, bar)
        self._last_line = bar.string
        if current is None or self.readings.count >= MAX_READINGS:
            return
        if not per_second:
            rate = 1 / rate
        clock = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
        current.cells.extend((steps, clock, rate, rounding_error(printed)))
        current.last_steps = steps
        current.last_clock = clock
        self.readings.count += 1

    def _begin_pass(self, label: str, total: str, steps: int, bar: re.Match[str]) -> _Pass | None:
        """For an update that continues no pass. It gives None if the update begins none either."""
        passes = self._bars.get((label, total))
        if passes is None:
            if len(self._bars) >= _MAX_BARS:
                return None
            passes = self._bars[label, total] = []
        if self.readings.count >= MAX_READINGS:
            return None
        if passes:
            # Some logs keep only the last update of each epoch.
            ends_another_epoch = bar["count"] == total and _epoch(self._last_line) != _epoch(bar.string)
            if steps > passes[-1].last_steps / 2 and not ends_another_epoch:
                return None  # The bar was drawn again, or by a rank that lags.
        passes.append(_Pass())
        return passes[-1]

    @property
    def says_it_trains(self) -> bool:
        return any(self._preference(bar)[0] for bar in self._bars)

    def series(self) -> Series:
        passes = self._bars[max(self._bars, key=self._preference)]
        rates = [rate for one in passes for rate in one.rates()]
        if len(rates) < 3 and passes[-1].last_steps >= 10 and passes[-1].last_clock >= 2:
            series = self.single_figure(rates[-1], "this is the bar's last rate, which may include a warm-up")
        else:
            series = super().series()._replace(values=rates)
        return series._replace(failure=failure_in_bar(self._last_line))

    def _preference(self, bar: tuple[str, str]) -> tuple[bool, int, float]:
        """A bar that says that it trains is the best. Next is the one with most updates, if it took time."""
        label, _ = bar
        updates = sum(len(one.cells) // 4 for one in self._bars[bar])
        seconds = sum(one.last_clock for one in self._bars[bar])
        is_training = bool(label) and updates >= 3
        if seconds < 2:
            return is_training, 0, seconds
        return is_training, updates, seconds


def _epoch(line: str) -> str | None:
    found = _EPOCH.search(line)
    return found[1] if found else None
