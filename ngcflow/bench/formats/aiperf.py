"""AIPerf's summary: the table that it prints, as GenAI-Perf did before it, and its export as JSON."""

from __future__ import annotations

import re
from typing import Any

from ngcflow.bench.formats.aiperf_table import MARKERS, SummaryTables
from ngcflow.bench.formats.reader import (
    FormatReader,
    RunFailure,
    Series,
    as_number,
    failed_requests,
    json_after,
)

_LATENCIES = {"request_latency": "request", "time_to_first_token": "ttft", "inter_token_latency": "itl"}
_STATISTICS = {"p50": "p50", "p99": "p99", "avg": "mean"}
_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "sec": 1e3, "s": 1e3}
_FACTS = {
    "request_count": "requests",
    "error_request_count": "failed_requests",
    "input_sequence_length": "input_tokens",
    "output_sequence_length": "output_tokens",
}
_THROUGHPUTS = {"output_token_throughput": "output tokens/s", "request_throughput": "requests/s"}
# In the export's file, a metric is indented once, and its figures twice.
_EXPORTED = re.compile(r'([ \t]{1,16})"(\w{1,60})": "?([^",\s]{1,40})')
_CONCURRENCY = re.compile(r"""(?:--concurrency[= ]'?|^ +"concurrency": )(\d{1,9})(?!,?\d)""")
_ALL_FAILED = re.compile(r"All (\d{1,9}) inference request\(s\) failed;")


class AiperfReader(FormatReader):
    name = "aiperf"
    markers = (*MARKERS, b'"aiperf_version"', b'  "', b'\t"')
    context_markers = (b"--concurrency", b"request(s) failed;", b'"first_failed_request"')
    framework = "cuda"  # A client needs no GPU, so its warnings mean nothing.

    def __init__(self) -> None:
        super().__init__()
        self._tables = SummaryTables()
        self._export: dict[str, Any] = {}
        self._open_metric: dict[str, Any] = {}
        self._indent = "  "
        self._first_error = ""

    @property
    def count(self) -> int:
        summary = self._summary()
        has_a_rate = any(name in summary for name in _THROUGHPUTS)
        return int(has_a_rate or bool(_mean_of(summary, "error_request_count")))

    def read(self, line: str) -> None:
        concurrency = _CONCURRENCY.search(line)
        if concurrency:
            self.facts["concurrency"] = int(concurrency[1])
        exported = _EXPORTED.match(line)
        all_failed = _ALL_FAILED.search(line)
        if exported:
            self._read_exported(*exported.groups())
        elif all_failed:
            self._tables.add_a_failed_run(int(all_failed[1]))
        elif '"first_failed_request"' in line:
            self._first_error = str(json_after("{", line).get("first_failed_request", ""))
        elif '"aiperf_version"' in line:
            self._export = json_after("{", line)
        else:
            self._tables.read(line)

    def _read_exported(self, indent: str, key: str, value: str) -> None:
        if key == "aiperf_version":
            self._indent = indent
        if indent == self._indent * 2 and key in (*_STATISTICS, "unit"):
            self._open_metric[key] = value
        if indent != self._indent:
            return
        self._open_metric = {}
        if value == "{" and key in (*_LATENCIES, *_FACTS, *_THROUGHPUTS):
            self._export[key] = self._open_metric
        elif key in ("was_cancelled", "is_complete"):
            self._export[key] = value == "true"
        elif key == "aiperf_version":
            self._export[key] = value

    def _summary(self) -> dict[str, Any]:
        return self._export or self._tables.summary()

    def series(self) -> Series:
        summary = self._summary()
        facts = {**self.facts, **_facts(summary)}
        name = "output_token_throughput"
        notes = []
        if name not in summary:
            name = "request_throughput"
            if "time_to_first_token" in summary:
                notes.append("the server does not count its tokens; with bench.tokenizer, AIPerf does")
        if not self._export and self._tables.count_runs() > 1:
            notes.append(f"this is the last of {self._tables.count_runs()} runs")
        if self._first_error:
            notes.append(f"a request failed with: {' '.join(self._first_error.split())[:200]}")
        rate = _mean_of(summary, name)
        series = Series([rate or 0], _THROUGHPUTS[name], self.scope, "whole", facts, notes)
        return series._replace(failure=_failure(summary, rate), latency=_latency(summary))


def _mean_of(summary: dict[str, Any], name: str) -> float | None:
    metric = summary.get(name)
    if not isinstance(metric, dict):
        return None
    return as_number(metric.get("avg"))


def _facts(summary: dict[str, Any]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    if "aiperf_version" in summary:
        facts["failed_requests"] = 0
    for name, fact in _FACTS.items():
        value = _mean_of(summary, name)
        if value is not None:
            facts[fact] = value
    for name in ("concurrency", "load_started", "load_ended"):
        value = as_number(summary.get(name))
        if value:
            facts[name] = value
    if isinstance(summary.get("model"), str):
        facts["model"] = summary["model"][:200]
    if isinstance(summary.get("aiperf_version"), str):
        facts["software"] = f"AIPerf {summary['aiperf_version'][:40]}"
    return facts


def _latency(summary: dict[str, Any]) -> dict[str, float]:
    latency = {}
    for name, kind in _LATENCIES.items():
        metric = summary.get(name)
        if not isinstance(metric, dict) or str(metric.get("unit")) not in _MILLISECONDS:
            continue
        for column, statistic in _STATISTICS.items():
            value = as_number(metric.get(column))
            if value:
                latency[f"{kind}_{statistic}"] = value * _MILLISECONDS[metric["unit"]]
    return latency


def _failure(summary: dict[str, Any], rate: float | None) -> RunFailure | None:
    was_stopped = summary.get("was_cancelled") or summary.get("is_complete") is False
    if rate and not was_stopped:
        return None
    failed = int(_mean_of(summary, "error_request_count") or 0)
    if failed:
        return failed_requests(failed, failed + int(_mean_of(summary, "request_count") or 0))
    if was_stopped:
        return RunFailure("incomplete", "AIPerf was stopped before all of its requests were answered")
    return RunFailure("incomplete", "the figure is cut off; read profile_export_aiperf.json instead")
