"""The servers of vLLM and SGLang, which log how fast they generate under whatever load they get."""

from __future__ import annotations

import re
from array import array
from collections import Counter

from ngcflow.bench.formats.reader import MAX_READINGS, NUMBER, FormatReader, RunFailure, Series
from ngcflow.bench.formats.summary import OUTPUT_TOKENS

RAY_REPEATED = "x across cluster]"
SEVERAL_WORKERS = RunFailure(
    "incomplete", "several workers each print their own rate, and the log lacks their sum"
)
_IDLE = RunFailure("too-few", "the server generated no tokens")
_VLLM_LINE = re.compile(rf"generation throughput: ({NUMBER}) tokens/s(?:, Running: (\d{{1,9}}) )?")
_VLLM_ENGINE = re.compile(r"Engine (\d{3}): ")
_SGLANG_RATE = re.compile(rf"gen throughput \(token/s\): ({NUMBER}),")
_SGLANG_RUNNING = re.compile(r"#running-req: (\d{1,9}),")
_SGLANG_ENGINE = re.compile(r" DP(\d{1,4})[ \]]")
_LATER_PIPELINE_STAGE = re.compile(r" PP[1-9]\d*[ \]]")


class ServerReader(FormatReader):
    """A reading is the sum over the data-parallel engines, each of which prints its own rate."""

    unit = OUTPUT_TOKENS
    framework = "cuda"
    may_serve_a_trainer = True

    def __init__(self) -> None:
        super().__init__()
        self._rates = array("d")
        self._running = array("q")
        """For each rate, how many requests were running."""
        self._engines_in_last: set[str] = set()
        self._most_engines = 0

    @property
    def count(self) -> int:
        return len(self._rates)

    def add(self, engine: str, rate: float, running: int) -> None:
        self.why_no_readings = _IDLE
        if not 0 < rate < 1e12 or len(self._rates) >= MAX_READINGS:
            return
        if engine in self._engines_in_last or not self._rates:
            self._engines_in_last = {engine}
            self._rates.append(rate)
            self._running.append(running)
        else:
            self._engines_in_last.add(engine)
            self._most_engines = max(self._most_engines, len(self._engines_in_last))
            self._rates[-1] += rate
            self._running[-1] += running

    def series(self) -> Series:
        """A warm-up request, and the last few of a load test, would otherwise pass for the server's speed."""
        load = self._usual_load()
        rates = [
            rate
            for rate, running in zip(self._rates, self._running, strict=True)
            if 2 * max(running, 1) >= load
        ]
        note = "a server's rate depends on its load"
        if load:
            note += f", and this is with about {load:,} running"
        notes = [note]
        if len(rates) < self.count:
            notes.append(
                f"{self.count - len(rates):,} of its readings had under half that load, and are left out"
            )
        if self._most_engines:
            notes.append(f"this is the sum of the {self._most_engines} engines in the log")
        return Series(rates, self.unit, self.scope, notes=notes)

    def _usual_load(self) -> int:
        """The median number of running requests, with each reading weighted by its rate."""
        rate_by_load: Counter[int] = Counter()
        for rate, running in zip(self._rates, self._running, strict=True):
            rate_by_load[running] += round(rate * 100)
        left = rate_by_load.total() / 2
        for load in sorted(rate_by_load):
            left -= rate_by_load[load]
            if left <= 0:
                return load
        return 0


class VllmServerReader(ServerReader):
    name = "vllm-server"
    markers = (b"Avg generation throughput: ",)
    context_markers = (b"vLLM API server",)

    def read(self, line: str) -> None:
        found = _VLLM_LINE.search(line)
        if found:
            if RAY_REPEATED in line:
                self.failure = SEVERAL_WORKERS
            engine = _VLLM_ENGINE.search(line)
            self.add(engine[1] if engine else "", float(found[1]), int(found[2] or 0))
        else:
            self.why_no_readings = _IDLE


class SglangServerReader(ServerReader):
    name = "sglang-server"
    markers = (b"gen throughput (token/s): ",)
    context_markers = (b"server_args=ServerArgs(",)

    def read(self, line: str) -> None:
        rate = _SGLANG_RATE.search(line)
        running = _SGLANG_RUNNING.search(line)
        if not rate or not running:
            self.why_no_readings = _IDLE
        elif not _LATER_PIPELINE_STAGE.search(line):
            engine = _SGLANG_ENGINE.search(line)
            self.add(engine[1] if engine else "", float(rate[1]), int(running[1]))
