"""What the readers of benchmarks have in common, if those sum up each run themselves."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ngcflow.bench.formats.reader import NUMBER, FormatReader, RunFailure, Series, as_number, failed_requests
from ngcflow.bench.latency import KEYS

Run = dict[str, Any]
"""What the log says of one run, by the names of the groups that found it."""

OUTPUT_TOKENS = "output tokens/s"
NO_OUTPUT = RunFailure("failed-requests", "no request gave any output")
_TEXT_FACTS = ("model", "gpu")
_FACTS = (
    *_TEXT_FACTS,
    "gpus",
    "batch",
    "concurrency",
    "request_rate",
    "requests",
    "failed_requests",
    "input_tokens",
    "output_tokens",
)
_MAX_RUNS = 1000


def number(name: str) -> str:
    return rf"(?P<{name}>{NUMBER})"


def decimal(name: str) -> str:
    """For a number that ends its line. One without its point was cut off, and may lack digits."""
    return rf"(?=\d+\.\d){number(name)}"


class SummaryReader(FormatReader):
    """The figure is that of the log's last run. If that did not finish, there is none.

    The patterns are text, as compiling all of them would slow every start.
    """

    # A client needs no GPU, so its warning that it has none means nothing.
    framework = "cuda"
    detail_markers: Sequence[bytes] = ()
    """These occur in the other lines of a run, and are searched for only near one of the other markers."""
    start = ""
    """The pattern of lines that show a run to be under way, as they always come before its result."""
    fields: Sequence[str] = ()
    """Patterns, whose named groups give the run's result, facts and latency."""
    results: ClassVar[Mapping[str, str]] = {}
    """The unit of each group that can be the figure. The first that a completed run has is taken."""
    milliseconds_per_unit = 1.0
    unfinished = RunFailure("incomplete", "the benchmark began a run, and printed no summary of it")

    def __init__(self) -> None:
        super().__init__()
        self.runs: list[Run] = [{}]
        self.runs_dropped = 0
        self.has_begun = False

    @property
    def count(self) -> int:
        return len(self.runs) if self.has_begun else 0

    def read(self, line: str) -> None:
        if self.start and re.search(self.start, line):
            self.begin_run()
        for pattern in self.fields:
            found = re.search(pattern, line)
            if found:
                self._add_to_run(values_in(found))

    def begin_run(self) -> None:
        self.has_begun = True
        last = self.runs[-1]
        if self.result_name(last):
            # These are printed once, or before a run is known to begin.
            self.append_run({name: last[name] for name in ("gpu", "batch") if name in last})

    def append_run(self, run: Run) -> None:
        self.runs.append(run)
        if len(self.runs) > _MAX_RUNS:
            del self.runs[0]
            self.runs_dropped += 1

    def _add_to_run(self, values: Run) -> None:
        for name in self.results.keys() & values.keys():
            self.has_begun = True
            if self.runs[-1].get(name, values[name]) != values[name]:
                # Another run, of which the log has kept only this line.
                self.begin_run()
        self.runs[-1].update(values)

    def result_name(self, run: Run) -> str | None:
        return next((name for name in self.results if name in run), None)

    def completed(self, run: Run) -> Run:
        """The run with what follows from its values. That may be a `failure`, or a `note`."""
        return run

    def series(self) -> Series:
        runs = [self.completed(dict(run)) for run in self.runs]
        run = runs[-1]
        facts = {name: run[name] for name in _FACTS if name in run}
        name = self.result_name(run)
        if name is None:
            failure = run.get("failure", self.unfinished)
            return Series([], next(iter(self.results.values())), self.scope, "whole", facts, failure=failure)
        notes = self._notes_on_several(runs, name)
        if "note" in run:
            notes.append(run["note"])
        latency = {key: round(run[key] * self.milliseconds_per_unit, 6) for key in KEYS if key in run}
        failure = run.get("failure")
        if not run[name]:
            failure = _why_zero(run)
        return Series([run[name]], self.results[name], self.scope, "whole", facts, notes, failure, latency)

    def _notes_on_several(self, runs: Sequence[Run], name: str) -> list[str]:
        if len(runs) == 1:
            return []
        last = runs[-1]
        note = f"the log holds {len(runs) + self.runs_dropped:,} runs, and this is the last{_load_of(last)}"
        sound = [run for run in runs if name in run and not run.get("failed_requests")]
        fastest = max(sound, key=lambda run: run[name], default=last)
        if fastest[name] > last[name]:
            note += f"; the fastest gave {fastest[name]:,g} {self.results[name]}{_load_of(fastest)}"
        return [note]


def values_in(found: re.Match[str]) -> Run:
    values: Run = {}
    for name, text in found.groupdict().items():
        if text and name in _TEXT_FACTS:
            values[name] = text.strip()
        elif as_number(text) is not None:
            values[name] = float(text)
    return values


def _why_zero(run: Run) -> RunFailure:
    failed = int(run.get("failed_requests", 0))
    if failed and not run.get("requests"):
        return failed_requests(failed, failed)
    return NO_OUTPUT


def _load_of(run: Run) -> str:
    if "concurrency" in run:
        return f" at concurrency {run['concurrency']:g}"
    if "request_rate" in run:
        return f" at {run['request_rate']:g} requests/s"
    if "batch" in run:
        return f" at batch size {run['batch']:g}"
    return ""
