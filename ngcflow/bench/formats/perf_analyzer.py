"""Triton's perf_analyzer: a report for each level of load, and then a table of those that were stable."""

from __future__ import annotations

import re
from typing import ClassVar

from ngcflow.bench.formats.reader import RunFailure
from ngcflow.bench.formats.summary import Run, SummaryReader, number, values_in

_ROW = (
    rf"(?:Concurrency: {number('concurrency')}|Request Rate: {number('request_rate')}), "
    rf"(?:throughput: )?{number('rate')} infer/sec, latency {number('latency')} usec"
)
_HEADING = r"vs\. Client (Average|p\d+) Batch Latency"
_LATENCY_OF_HEADING = {"Average": "request_mean", "p50": "request_p50", "p99": "request_p99"}
_REQUEST_FAILED = RunFailure("failed-requests", "a request failed, which stopped perf_analyzer")
_FAILURES = {
    "Failed to obtain stable": RunFailure("too-few", "perf_analyzer found no stable rate"),
    "went over the set limit": RunFailure("failed-check", "the latency is over perf_analyzer's limit"),
    "] had error": _REQUEST_FAILED,
    "Failed to maintain": _REQUEST_FAILED,
}


class PerfAnalyzerReader(SummaryReader):
    name = "perf-analyzer"
    markers = (b"*** Measurement Settings", b"Request concurrency: ", b"requests per second", b" infer/sec")
    context_markers = (b" Batch Latency",)
    detail_markers = (
        b"Batch size: ",
        b"atency",
        b"able to keep up",
        *(text.encode() for text in _FAILURES),
    )
    start = r"\*\*\* Measurement Settings|Request concurrency: \d|Request Rate: \S+ inference requests"
    fields = (
        rf"  Batch size: {number('batch')}\s*$",
        rf"Request concurrency: {number('concurrency')}",
        rf"Request Rate: {number('request_rate')} inference requests",
        rf"(?<!Response )Throughput: {number('rate')} infer/sec",
        rf"(?<!\. )Avg latency: {number('request_mean')} usec",
        rf"(?<!\. )p50 latency: {number('request_p50')} usec",
        rf"(?<!\. )p99 latency: {number('request_p99')} usec",
    )
    results: ClassVar = {"rate": "infer/s"}
    milliseconds_per_unit = 0.001

    def __init__(self) -> None:
        super().__init__()
        self._latency_in_table: str | None = None
        self._reports: list[Run] = []
        """Those of the levels that the latest table sums up."""

    def read(self, line: str) -> None:
        row = re.search(_ROW, line)
        heading = re.search(_HEADING, line)
        if row:
            self._read_row(values_in(row))
        elif heading:
            self._latency_in_table = _LATENCY_OF_HEADING.get(heading[1])
        else:
            super().read(line)
            self._read_warning(line)

    def _read_warning(self, line: str) -> None:
        run = self.runs[-1]
        if "not able to keep up" in line:
            run["note"] = "perf_analyzer could not send the load that was asked for"
        for text, failure in _FAILURES.items():
            if text in line and "rate" not in run:
                run["failure"] = failure

    def _read_row(self, row: Run) -> None:
        """The table takes the place of the reports above it, and keeps their details."""
        reports = [run for run in self.runs if "is_row" not in run]
        if reports:
            self._reports = reports
            self.runs = [run for run in self.runs if "is_row" in run]
        run: Run = {"is_row": True}
        for report in self._reports:
            if "rate" in report and _is_same_level(report, row):
                run |= report
            elif "failure" in report:
                run["note"] = f"a level is left out: {report['failure'].reason}"
        if self._latency_in_table:
            run[self._latency_in_table] = row.get("latency", 0)
        self.append_run(run | row)
        self.has_begun = True


def _is_same_level(report: Run, row: Run) -> bool:
    for name in ("concurrency", "request_rate", "rate"):
        if name in report and name in row:
            return bool(report[name] == row[name])
    return False
