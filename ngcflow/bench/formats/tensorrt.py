"""TensorRT's tools: trtexec, Polygraphy and the diffusion demo."""

from __future__ import annotations

import re
from typing import ClassVar

from ngcflow.bench.formats.reader import RunFailure
from ngcflow.bench.formats.summary import Run, SummaryReader, number

# "H2D Latency" and "End-to-End Host Latency" have rows of the same form.
_LATENCY = r"(?<![A-Za-z] )Latency: min = .*"
_FAILED = RunFailure("failed-check", "trtexec says that it failed")


class TrtexecReader(SummaryReader):
    """A run that only builds an engine is none."""

    name = "trtexec"
    markers = (b"&&&& ", b"Starting inference", b"Selected Device: ", b" qps")
    detail_markers = (b"Latency: min", b"mean: ", b"median: ", b"percentile: ", b"time: ")
    start = r"\[I\] Starting inference\s*$"
    fields = (
        r"Selected Device: (?P<gpu>.{1,100})",
        rf"(?:(?<![A-Za-z] )Throughput|\[I\] throughput): {number('rate')} qps",
        rf"{_LATENCY} mean = {number('request_mean')} ms, median = {number('request_p50')} ms",
        rf"{_LATENCY} percentile\(99%\) = {number('request_p99')} ms",
        # These are the lines of TensorRT 7.
        rf"\] mean: {number('request_mean')} ms \(end",
        rf"\] median: {number('request_p50')} ms \(end",
        rf"\] percentile: {number('request_p99')} ms at 99% \(end",
        rf"\] mean: {number('compute_mean')} ms\s*$",
        rf"\] total compute time: {number('compute_seconds')} s",
        rf"\] walltime: {number('seconds')} s",
    )
    results: ClassVar = {"rate": "queries/s"}

    def __init__(self) -> None:
        super().__init__()
        self._is_between_commands = False

    def read(self, line: str) -> None:
        if re.search(r"&&&& FAILED TensorRT(?:-RTX)?\.(?:trtexec|tensorrt_rtx)", line):
            if self._is_between_commands or not self.has_begun:
                self.begin_run()
            self.runs[-1]["failure"] = _FAILED
            self._is_between_commands = True
            return
        if "&&&& " in line:
            self._is_between_commands = True
            if "RUNNING TensorRT.trtexec" in line:
                self.why_no_readings = RunFailure("incomplete", "trtexec timed no inference")
        elif "Starting inference" in line or " qps" in line:
            self._is_between_commands = False
            self.runs[-1].pop("failure", None)
        super().read(line)

    def completed(self, run: Run) -> Run:
        # With an explicit batch size, TensorRT 7 prints a throughput of 0.
        if run.get("rate") == 0:
            del run["rate"]
            if run.get("compute_mean") and run.get("compute_seconds") and run.get("seconds"):
                queries = run["compute_seconds"] * 1000 / run["compute_mean"]
                run["rate"] = queries / run["seconds"]
                run["note"] = "trtexec printed 0, so this is its number of queries over its wall time"
        return run


class PolygraphyReader(SummaryReader):
    """Only TensorRT's runner counts, as the others are there to check its output."""

    name = "polygraphy"
    markers = (b"Average inference time: ",)
    start = r"trt-runner.{0,80}\| Completed "
    fields = (rf"{start}{number('requests')} iteration.{{1,80}} time: {number('request_mean')} ms",)
    results: ClassVar = {"rate": "queries/s", "request_mean": "ms"}

    def completed(self, run: Run) -> Run:
        if run.get("requests", 0) < 3 or not run.get("request_mean"):
            return {
                "failure": RunFailure("too-few", "Polygraphy needs --warm-up and --iterations to measure")
            }
        return {**run, "rate": 1000 / run["request_mean"]}


class DiffusionDemoReader(SummaryReader):
    name = "tensorrt-diffusion"
    markers = (b" image/s",)
    context_markers = (b" Pipeline ",)
    start = r"\| +Pipeline +\| +[\d.]+ ms \|"
    fields = (rf"\bThroughput: {number('rate')} image/s\s*$",)
    results: ClassVar = {"rate": "images/s"}

    def read(self, line: str) -> None:
        # Without the demo's table above it, such a line may be one step of any program.
        if self.has_begun or " Pipeline " in line:
            super().read(line)
