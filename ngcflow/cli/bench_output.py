"""Measurements, results and comparisons, for the terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from shutil import get_terminal_size
from textwrap import wrap

import click

from ngcflow.bench import latency
from ngcflow.bench.comparison import Comparison
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.nodes.verdicts import judge_nodes
from ngcflow.bench.report import node_rows, rows
from ngcflow.bench.results import BenchResult
from ngcflow.cli.output import print_notes, print_text
from ngcflow.errors import Problem, printable

_SCOPES = {
    "global": "the whole job",
    "per-gpu": "one GPU",
    "steps": "steps; --batch turns them into samples",
    "bus": "the bus bandwidth",
}
PATTERN_EXAMPLE = r"--pattern 'throughput: ([\d.]+)' --unit images/s"
_MIN_COLUMNS = 12
_REMEDIES = {
    "no-readings": f"For a format of your own, give --pattern, as in:\n  {PATTERN_EXAMPLE}",
    "too-few": "Let it run longer, or have it print more often.",
    "cpu-fallback": "If that was meant, add --cpu.",
}
_ASCII_BARS = str.maketrans("▁▂▃▄▅▆▇█", "_.:-=+*#")


def sparkline(readings: Sequence[float], width: int) -> str:
    bars = rows.sparkline(readings, width)
    if "utf" in (sys.stderr.encoding or "").lower():
        return bars
    return bars.translate(_ASCII_BARS)


def summary(measurement: Measurement) -> str:
    if not measurement.steady:
        return f"{measurement.outcome}: {measurement.reason}."
    text = f"{rows.rate_text(measurement.steady)} {measurement.unit}"
    if measurement.facts.get("device") == "cpu":
        text += " on the CPU"
    if measurement.spread is not None:
        text += f" (spread {rows.percent(measurement.spread, 1)})"
    return text


def print_measurement(measurement: Measurement) -> None:
    lines = [summary(measurement)]
    lines += [f"  {name:11}{text}" for name, text in _details(measurement).items() if text]
    print_text("".join(f"{printable(line)}\n" for line in lines))
    print_notes(Problem(f"{note}.") for note in measurement.notes)
    if measurement.outcome in _REMEDIES:
        click.echo(_REMEDIES[measurement.outcome], err=True)


def _details(measurement: Measurement) -> dict[str, str | None]:
    details = {"format": measurement.format}
    if measurement.steady:
        details["covers"] = _SCOPES.get(measurement.scope or "")
    if len(measurement.readings) > 1:
        details["readings"] = f"{len(measurement.readings):,}  {sparkline(measurement.readings, 50)}"
    if measurement.steady:
        details["set aside"] = rows.set_aside(measurement)
        details["method"] = measurement.method
        details |= _latency_details(measurement)
        tflops = measurement.facts.get("tflops_per_gpu")
        if tflops:
            details["compute"] = f"{rows.rate_text(tflops)} TFLOP/s for each GPU"
    return details


def _latency_details(measurement: Measurement) -> dict[str, str]:
    figures: dict[str, list[str]] = {}
    for key in latency.KEYS:
        if key in measurement.latency_ms:
            statistic, kind = latency.name_of(key).split()
            figures.setdefault(kind, []).append(f"{statistic} {rows.rate_text(measurement.latency_ms[key])}")
    return {kind: f"{', '.join(texts)} ms" for kind, texts in figures.items()}


def _print_table(headings: Sequence[str], cells: Iterable[Sequence[str]]) -> None:
    """A long name wraps below its row. Where the figures leave no room for its words, it goes above."""
    table = [list(map(printable, row)) for row in (headings, *cells)]
    name_width, *figure_widths = (max(map(len, column)) + 2 for column in zip(*table, strict=True))
    columns = max(get_terminal_size().columns, _MIN_COLUMNS)
    room = min(columns - sum(figure_widths), name_width - 2)
    room = max(room, len(headings[0]))
    lines = []
    for name, *figures in table:
        figure_text = "".join(map(str.ljust, figures, figure_widths))
        parts = wrap(name, room, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False) or [
            ""
        ]
        if any(len(part) > room for part in parts):
            lines += wrap(name, columns, break_on_hyphens=False)
            lines.append(f"{'':{room}}  {figure_text}")
        else:
            lines.append(f"{parts[0]:{room}}  {figure_text}")
            lines += parts[1:]
    print_text("".join(f"{line.rstrip()}\n" for line in lines))


def print_results(results: Sequence[BenchResult]) -> None:
    sweeps = [result for result in results if not result.each_node]
    headings, cells = rows.table(sweeps)
    if headings:
        _print_table(headings, cells)
    print_notes(map(Problem, rows.notes(sweeps)))
    lack = rows.lack_of_reference(sweeps)
    if lack:
        click.echo(f"Reference: {lack}.", err=True)
    for result in results:
        if result.each_node:
            _print_nodes(result)


def _print_nodes(result: BenchResult) -> None:
    comparison = judge_nodes(result)
    headings, cells = node_rows.table(node_rows.to_list(comparison))
    if headings:
        _print_table(headings, cells)
    lines = [*node_rows.reasons(comparison), f"{result.name} on {node_rows.headline(comparison)}"]
    print_text("".join(f"{printable(line)}\n" for line in lines))
    print_notes(map(Problem, node_rows.notes(result, comparison)))


def print_comparison(comparison: Comparison, *, can_be_forced: bool = True) -> None:
    changes = comparison.points
    _print_table(rows.CHANGE_HEADINGS, map(rows.change_row, changes))
    points_by_reason: dict[str, list[str]] = {}
    for change in changes:
        if change.reason:
            points = points_by_reason.setdefault(change.reason, [])
            if change.point not in points:
                points.append(change.point)
    reasons = [f"{'; '.join(points)}: {reason}" for reason, points in points_by_reason.items()]
    print_notes(Problem(f"{note}.") for note in (*reasons, *comparison.notes))
    if not changes:
        click.echo("The two have no point in common.", err=True)
    elif can_be_forced and any(
        change.verdict == "not-comparable" and change.base and change.new for change in changes
    ):
        click.echo("To compare different set-ups in one unit, add --force.", err=True)
