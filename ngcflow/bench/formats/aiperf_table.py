"""The tables that AIPerf and GenAI-Perf print, in the shape of AIPerf's export."""

from __future__ import annotations

import re
from typing import Any

from ngcflow.bench.formats.reader import as_number

_IN_A_HEADER = "┃"
_IN_A_ROW = "│"
MARKERS = (_IN_A_HEADER.encode(), _IN_A_ROW.encode(), b"throughput (per sec): ")
# GenAI-Perf printed its rates below the table in 2024.
_RATE_BELOW = re.compile(r"((?:Output token|Request) throughput \(per sec\)): ([\d,]{1,15}\.\d\d)")
_LABEL = re.compile(r"([a-z ]{1,60}?)(?: \(([a-z/ ]{1,20})\))?")
_COMPLETED = "completed requests (success + error)"
_THROUGHPUTS = ("output_token_throughput", "request_throughput")
_MAX_ROWS = 200


class SummaryTables:
    """A run prints its errors first, and then several tables of metrics. The last run counts."""

    def __init__(self) -> None:
        self._earlier_runs = 0
        self._columns: list[str] = []
        self._rows: list[dict[str, str]] = []
        """Those of the table that is being read, by column. A long label goes on in the next line."""
        self._errors = 0.0
        self._latest: dict[str, Any] = {}

    def read(self, line: str) -> None:
        if _IN_A_HEADER in line:
            self._close_table()
            self._columns = _cells(line, _IN_A_HEADER)
            return
        below = _RATE_BELOW.search(line)
        if below and 0 < len(self._rows) < _MAX_ROWS:
            self._rows.append({"label": below[1], "avg": below[2]})
            return
        cells = _cells(line, _IN_A_ROW)
        if len(cells) != len(self._columns):
            return
        row = dict(zip(self._columns, cells, strict=True))
        if self._columns == ["Code", "Type", "Message", "Count"]:
            self._errors += _number(row["Count"]) or 0
        elif self._columns[:2] in (["Metric", "avg"], ["Statistic", "avg"]) and len(self._rows) < _MAX_ROWS:
            if row["avg"]:
                self._rows.append({**row, "label": cells[0]})
            elif self._rows:
                self._rows[-1]["label"] = f"{self._rows[-1]['label'][:200]} {cells[0]}"

    def add_a_failed_run(self, requests: int) -> None:
        """It has no table."""
        self._close_table()
        self._errors = requests

    def summary(self) -> dict[str, Any]:
        current = self._current()
        if current:
            return current
        if self._errors:
            return {"error_request_count": {"avg": self._errors}}
        return self._latest

    def count_runs(self) -> int:
        if self._current() or self._errors:
            return self._earlier_runs + 1
        return self._earlier_runs

    def _close_table(self) -> None:
        current = self._current()
        if current:
            self._earlier_runs += 1
            self._latest = current
            self._errors = 0
        self._rows = []

    def _current(self) -> dict[str, Any]:
        """It is empty unless the table that is being read is a run's main one."""
        metrics: dict[str, Any] = {}
        completed = 0.0
        for row in self._rows:
            label = row["label"].lower()
            match = _LABEL.fullmatch(label)
            if match:
                figures = {column: _number(text) for column, text in row.items()}
                metrics[match[1].replace(" ", "_")] = {**figures, "unit": match[2]}
            elif label.startswith(_COMPLETED):
                completed = _number(row["avg"]) or 0
        if not any(name in metrics for name in _THROUGHPUTS):
            return {}
        # GenAI-Perf does not tell of failures.
        if self._columns[0] == "Metric":
            succeeded = metrics.get("request_count", {}).get("avg") or completed
            metrics["error_request_count"] = {"avg": max(self._errors, completed - succeeded)}
        return metrics


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.split(separator)[1:-1]]


def _number(text: str) -> float | None:
    """None also for one that a narrow terminal has cut short."""
    return as_number(text.replace(",", ""))
