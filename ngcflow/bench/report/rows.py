"""The summary table, and the notes below it, that every form of report shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from ngcflow.bench import latency
from ngcflow.bench.comparison import PointChange
from ngcflow.bench.figures import Figures, figures_of, points_with_figures
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.results import BenchPoint, BenchResult

CHANGE_HEADINGS = ("POINT", "BASE", "NEW", "UNIT", "CHANGE", "VERDICT")
_BARS = "▁▂▃▄▅▆▇█"
_REFERENCES = {"same": "published", "floor": "floor", "peak": "peak"}
_WHY_NO_REFERENCE = "as no published figure is known for the same work on the same hardware"
_LATENCY_HEADINGS = {
    "ttft_p50": "TTFT",
    "ttft_mean": "MEAN TTFT",
    "request_p50": "P50",
    "request_mean": "MEAN",
    "request_p99": "P99",
}


def rate_text(value: float | None) -> str:
    """Four significant digits, or all of those before the point."""
    if not value:
        return ""
    decimals = 3 - math.floor(math.log10(value))
    decimals = min(max(decimals, 0), 9)
    return f"{value:,.{decimals}f}"


def percent(share: float | None, decimals: int = 0) -> str:
    if share is None:
        return ""
    return f"{share:.{decimals}%}"


def sparkline(readings: Sequence[float], width: int) -> str:
    """It starts at zero, so that a quiet run looks quiet. Where readings share a bar, the lowest shows."""
    cuts = sorted({len(readings) * at // width for at in range(width + 1)})
    bars = [min(readings[start:end]) for start, end in pairwise(cuts)]
    top = max(bars, default=0) or 1
    return "".join(_BARS[round(bar / top * (len(_BARS) - 1))] for bar in bars)


def set_aside(measurement: Measurement) -> str:
    """How many readings the figure leaves out, and which."""
    at_the_start = "of warm-up"
    if "largest_bytes" in measurement.facts:
        at_the_start = "at smaller sizes"
    counts = {
        at_the_start: measurement.warmup,
        "in stalls": len(measurement.stalls),
        "at the close": measurement.closing,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def table(results: Sequence[BenchResult]) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows, without the columns that are empty throughout."""
    rows = []
    for result in results:
        for point, figures in points_with_figures(result):
            rows.append({"POINT": _title(result, point, len(results)), **_cells(point, figures)})
    if not rows:
        return [], []
    headings = [name for name in rows[0] if any(row[name] for row in rows)]
    return headings, [[row[name] for name in headings] for row in rows]


def _title(result: BenchResult, point: BenchPoint, result_count: int) -> str:
    if result_count == 1 and point.label:
        return point.label
    return f"{result.name} {point.label}".strip()


def _cells(point: BenchPoint, figures: Figures) -> dict[str, str]:
    cells = {
        "STEADY": rate_text(figures.steady) or figures.outcome,
        "UNIT": figures.unit or "",
        **_latency_cells(figures),
        "FAILED": str(figures.failed_requests or ""),
        "NOISE": percent(figures.noise, 1),
        "RUNS": str(figures.runs),
        "PER GPU": "",
        "SCALING": percent(figures.efficiency),
        "MFU": percent(figures.mfu, 1),
        "USE": "",
        "REFERENCE": "",
    }
    if figures.reference_kind:
        cells["REFERENCE"] = f"{percent(figures.of_reference)} of {_REFERENCES[figures.reference_kind]}"
    if figures.device == "cpu":
        cells["UNIT"] += " (CPU)"
    if figures.runs < len(point.runs):
        cells["RUNS"] += f"/{len(point.runs)}"
    # A load test's table is wide enough without the same figure twice.
    if figures.scope == "global" and not (figures.latency_ms and figures.gpus == 1):
        cells["PER GPU"] = rate_text(figures.per_gpu)
    if figures.gpu_use is not None:
        cells["USE"] = f"{figures.gpu_use:.0f}%"
    return cells


def _latency_cells(figures: Figures) -> dict[str, str]:
    shown = latency.headline_keys(figures.latency_ms)
    cells = dict.fromkeys(_LATENCY_HEADINGS.values(), "")
    for key in shown:
        cells[_LATENCY_HEADINGS[key]] = f"{rate_text(figures.latency_ms[key])} ms"
    return cells


def notes(results: Sequence[BenchResult]) -> list[str]:
    """Each note once, after the points that it is about."""
    titles_by_note: dict[str, list[str]] = {}
    for result in results:
        sharing = _points_sharing_a_node(result)
        for index, (point, figures) in enumerate(points_with_figures(result)):
            for note in _notes_on(point, figures, shared_a_node=index in sharing):
                titles_by_note.setdefault(note, []).append(_title(result, point, len(results)))
    point_count = sum(len(result.points) for result in results)
    lines = []
    for note, titles in titles_by_note.items():
        if point_count > 1 and len(titles) == point_count:
            lines.append(f"every point: {note}.")
        else:
            lines.append(f"{'; '.join(titles)}: {note}.")
    return lines


def _notes_on(point: BenchPoint, figures: Figures, *, shared_a_node: bool) -> list[str]:
    measurements = [run.measurement for run in point.runs if run.measurement]
    found: list[str] = []
    for measurement in measurements:
        found += measurement.notes
        if measurement.reason:
            found.append(measurement.reason)
    if point.gpus and figures.gpus and figures.gpus != point.gpus:
        found.append(f"the job had {point.gpus} GPUs, and the program reports {figures.gpus}")
    with_a_figure = [measurement for measurement in measurements if measurement.steady]
    if figures.runs < len(with_a_figure):
        found.append(f"the runs that are not in {figures.unit} are left out")
    if figures.reference:
        found.append(reference_note(figures))
    if shared_a_node:
        found.append("it shared a node with another run of this sweep, which --at-once 1 avoids")
    return list(dict.fromkeys(found))


def reference_note(figures: Figures) -> str:
    amount = f"{rate_text(figures.reference)} {figures.unit}"
    if figures.reference_kind == "floor":
        return (
            f"the floor, which a healthy GPU should pass, is {amount} for each ({figures.reference_source})"
        )
    if figures.reference_kind == "peak":
        return f"the peak is {amount} ({figures.reference_source})"
    return f"the published figure for this work is {amount} ({figures.reference_source})"


def lack_of_reference(results: Sequence[BenchResult]) -> str | None:
    """What to say if a figure has nothing to stand beside."""
    measured = [figures for result in results for figures in figures_of(result) if figures.steady]
    lacking = [figures for figures in measured if not figures.reference]
    if not lacking:
        return None
    if len(lacking) < len(measured):
        return f"none for the other points, {_WHY_NO_REFERENCE}"
    if all(figures.mfu for figures in lacking):
        return f"none, {_WHY_NO_REFERENCE}; MFU is the share of the GPU's peak"
    return f"none, {_WHY_NO_REFERENCE}"


def _points_sharing_a_node(result: BenchResult) -> set[int]:
    """The indices of the points with a run that was on a node at the same time as another."""
    spans = []
    for index, point in enumerate(result.points):
        for run in point.runs:
            if run.node and run.started and run.ended and run.started < run.ended:
                spans.append((run.node, run.started, run.ended, index))
    sharing: set[int] = set()
    last_to_end: dict[str, tuple[str, int]] = {}
    for node, started, ended, index in sorted(spans):
        busy_until, other_index = last_to_end.get(node, ("", index))
        if started < busy_until:
            sharing |= {index, other_index}
        last_to_end[node] = max((busy_until, other_index), (ended, index))
    return sharing


def change_row(change: PointChange) -> list[str]:
    size = ""
    if change.change is not None:
        size = f"{round(change.change, 3) + 0:+.1%} ±{percent(change.error, 1)}"
    base = rate_text(change.base)
    new = rate_text(change.new)
    name = change.point
    if change.figure != "throughput":
        name = f"  {latency.name_of(change.figure)}"
    return [name, base, new, change.unit or "", size, change.verdict]
