"""One HTML page that needs nothing else."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from ngcflow import resources
from ngcflow.bench.figures import SIZE_SETTINGS, figures_of, scaling_families
from ngcflow.bench.gpu_use import GpuUse
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.nodes.verdicts import judge_nodes
from ngcflow.bench.report import node_rows, rows
from ngcflow.bench.report.latency_plots import latency_plots
from ngcflow.bench.report.node_map import node_map, rank_plots
from ngcflow.bench.report.plots import Band, Curve, Points, html_text, plot
from ngcflow.bench.report.setup import setup_of
from ngcflow.bench.report.sweep_chart import sweep_charts
from ngcflow.bench.results import BenchPoint, BenchResult
from ngcflow.bench.upgrade.sequential import outcome_text, rounds_of, stored_comparison

# These limit what is plotted: stretches of a run, its stalls, runs of a point, GPUs of a run, and slow nodes.
_MAX_STRETCHES = 400
_MAX_STALLS = 100
_MAX_RUNS = 6
_MAX_GPUS = 64
_MAX_NODES = 8
_COLUMNS_OF_WORDS = ("POINT", "UNIT", "GPU", "THROTTLED", "NODE", "HARDWARE", "VERDICT", "JOB")


def as_html(results: Sequence[BenchResult]) -> str:
    title = html_text(", ".join(dict.fromkeys(result.name for result in results)))
    sweeps = [result for result in results if not result.each_node]
    body = [
        f"<h1>{title}</h1>",
        *map(_upgrade_section, results),
        _table(*rows.table(sweeps)),
        _remarks(rows.notes(sweeps)),
    ]
    body.append(_grid(latency_plots(sweeps)))
    for result in results:
        if len(results) > 1:
            body.append(f"<h2>{html_text(result.name)}</h2>")
        if result.each_node:
            body += _node_sections(result)
            continue
        body.append(_setup(result))
        body.append(_grid(_overview_plots(result), "plots overview"))
        body += [_point_section(result, point) for point in result.points]
    before, _, after = resources.read("templates", "report.html").partition("{{body}}")
    return before.replace("{{title}}", title) + "\n".join(part for part in body if part) + after


def _remarks(notes: Sequence[str]) -> str:
    if not notes:
        return ""
    items = "".join(f"<li>{html_text(note)}</li>" for note in notes)
    return f'<ul class="remarks">{items}</ul>'


def _setup(result: BenchResult) -> str:
    facts = [f"<dt>{name}</dt><dd>{html_text(fact)}</dd>" for name, fact in setup_of(result).items()]
    return f"<dl>{''.join(facts)}</dl>"


def _node_sections(result: BenchResult) -> list[str]:
    """Only the runs of the worst nodes are plotted, as there may be hundreds."""
    comparison = judge_nodes(result)
    failing = node_rows.to_look_at(comparison)
    everything = _table(*node_rows.table(comparison.points))
    points = {run.job: point for point in result.points for run in point.runs if run.job}
    worst_jobs = dict.fromkeys(verdict.job for verdict in failing if verdict.job and verdict.rate)
    return [
        node_map(comparison),
        _table(*node_rows.table(failing, with_jobs=True)),
        _remarks([*node_rows.reasons(comparison), *node_rows.notes(result, comparison)]),
        _grid(rank_plots(comparison)),
        f"<details><summary>All nodes</summary>{everything}</details>",
        *map(_command_details, [point for point in result.points if point.command][:1]),
        _setup(result),
        *(
            _point_section(result, replace(points[job], command=None, env=None))
            for job in list(worst_jobs)[:_MAX_NODES]
        ),
    ]


def _table(headings: Sequence[str], cells: Iterable[Sequence[str]]) -> str:
    if not headings:
        return ""

    def row(tag: str, line: Sequence[str]) -> str:
        parts = []
        for heading, cell in zip(headings, line, strict=True):
            opening = tag
            if heading in _COLUMNS_OF_WORDS:
                opening += ' class="words"'
            parts.append(f"<{opening}>{html_text(cell)}</{tag}>")
        return f"<tr>{''.join(parts)}</tr>"

    lines = [row("th", headings), *(row("td", line) for line in cells)]
    return f'<div class="wide"><table>{"".join(lines)}</table></div>'


def _grid(plots: Sequence[str], style: str = "plots") -> str:
    if not plots:
        return ""
    return f'<div class="{style}">{"".join(plots)}</div>'


def _upgrade_section(result: BenchResult) -> str:
    comparison = stored_comparison(result)
    if comparison is None:
        return ""
    reasons = dict.fromkeys(change.reason for change in comparison.points if change.reason)
    remarks = _remarks([f"{reason}." for reason in reasons])
    table = _table(rows.CHANGE_HEADINGS, map(rows.change_row, comparison.points))
    verdict = html_text(f"The upgrade of {result.name} is {outcome_text(comparison, rounds_of(result))}.")
    return f"<p><b>{verdict}</b></p>{table}{remarks}"


def _overview_plots(result: BenchResult) -> list[str]:
    """The plot of scaling is the sweep's chart if it holds every point."""
    plots = _scaling_plots(result)
    families = scaling_families(result, figures_of(result))
    if any(len(family) == len(result.points) for family in families):
        return plots
    return sweep_charts(result) + plots


def _scaling_plots(result: BenchResult) -> list[str]:
    figures = figures_of(result)
    plots = []
    for family in scaling_families(result, figures):
        measured = [(size, figures[index].total or 0) for size, index in family]
        smallest_size, smallest_rate = measured[0]
        largest_size, _ = measured[-1]
        ideal = [(0, 0), (largest_size, smallest_rate / smallest_size * largest_size)]
        _, first = family[0]
        settings = result.points[first].settings
        in_common = [f"{key}={value}" for key, value in settings.items() if key not in SIZE_SETTINGS]
        plots.append(
            plot(
                " ".join(["Scaling", *in_common]),
                [Curve("ideal", ideal, "guide"), Curve("measured", measured)],
                x_name="nodes" if figures[first].device == "cpu" else "GPUs",
                y_name=(figures[first].unit or "").removesuffix("/GPU"),
                x_ticks=sorted({size for size, _ in family if size >= largest_size / 20}),
            )
        )
    return plots


def _point_section(result: BenchResult, point: BenchPoint) -> str:
    """The plots of its runs, the GPUs of the first run that sampled any, and its command."""
    ended = {number: run.measurement for number, run in enumerate(point.runs, 1) if run.measurement}
    with_series = [number for number, measurement in ended.items() if len(measurement.readings) > 1]
    plots = [_readings_plot(f"Run {number}", ended[number]) for number in with_series[:_MAX_RUNS]]
    gpu_table = ""
    for number, measurement in ended.items():
        if measurement.gpu_use:
            plots += _gpu_plots(number, measurement.gpu_use)
            gpu_table = _gpu_table(measurement.gpu_use)
            break
    content = _grid(plots) + gpu_table + _command_details(point)
    if not content:
        return ""
    return f"<h3>{html_text(point.label or result.name)}</h3>{content}"


def _command_details(point: BenchPoint) -> str:
    lines = [f"{name}={shlex.quote(value)}" for name, value in (point.env or {}).items()]
    argv = point.command or ()
    if len(argv) == 3 and argv[:2] == ("bash", "-c"):
        lines.append(argv[2])
    elif argv:
        lines.append(shlex.join(argv))
    script = "\n".join(lines)
    if not script:
        return ""
    escaped = "\n".join(html_text(line.expandtabs()) for line in script.split("\n"))
    return f"<details><summary>Command</summary><pre>{escaped}</pre></details>"


def _readings_plot(name: str, run: Measurement) -> str:
    count = len(run.readings)
    end = count - run.closing
    curves = [Curve("readings", _thinned(run.readings))]
    stride = len(run.stalls) // _MAX_STALLS + 1
    stalls = [(at + 1, run.readings[at]) for at in run.stalls[::stride] if at < count]
    if stalls:
        curves.append(Curve("stalls", stalls, "aside"))
    if run.steady:
        start = min(run.warmup + 1, end)
        curves.append(Curve("steady", [(start, run.steady), (end, run.steady)], "guide"))

    x_name = "reading, in order of time"
    first_band = "warm-up"
    if "largest_bytes" in run.facts:
        x_name = "message size, in order"
        first_band = "smaller sizes"
    bands = []
    if run.warmup:
        bands.append(Band(first_band, 0.0, run.warmup + 0.5))
    if run.closing:
        bands.append(Band("closing dip", end + 0.5, count))

    title = f"{name}: {run.outcome}"
    if run.steady:
        title = f"{name}: {rows.rate_text(run.steady)} {run.unit}"
    if run.spread is not None:
        title += f" ± {rows.percent(run.spread, 1)}"
    return plot(title, curves, x_name, run.unit or "", bands=bands)


def _thinned(readings: Sequence[float]) -> Points:
    """The lowest and the highest of each stretch, so that no stall is lost."""
    cuts = sorted({len(readings) * at // _MAX_STRETCHES for at in range(_MAX_STRETCHES + 1)})
    kept = set()
    for start, end in pairwise(cuts):
        kept.add(min(range(start, end), key=readings.__getitem__))
        kept.add(max(range(start, end), key=readings.__getitem__))
    return [(at + 1, readings[at]) for at in sorted(kept)]


def _gpu_plots(run_number: int, gpus: Sequence[GpuUse]) -> list[str]:
    plotted = [gpu for gpu in gpus if gpu.timeline]
    if not plotted:
        return []
    if len(plotted) > _MAX_GPUS:
        # The least used are kept, as those are what one looks for.
        plotted = sorted(plotted, key=lambda gpu: gpu.use or 0)[:_MAX_GPUS]
    curves = [Curve(f"{gpu.node}:{gpu.index}", gpu.timeline) for gpu in plotted]
    return [plot(f"GPU use in run {run_number}", curves, "seconds", "%", y_top=100)]


def _gpu_table(gpus: Sequence[GpuUse]) -> str:
    headings = ["GPU", "USE, %", "MEMORY, MiB", "POWER, W", "HOTTEST, °C", "CLOCK, MHz", "THROTTLED"]
    cells = [
        [
            f"{gpu.node}:{gpu.index}",
            _amount(gpu.use),
            _amount(gpu.memory_mib, gpu.memory_total_mib),
            _amount(gpu.power_w, gpu.power_limit_w),
            _amount(gpu.temperature_c),
            _amount(gpu.clock_mhz),
            ", ".join(gpu.throttled),
        ]
        for gpu in gpus
    ]
    return _table(headings, cells)


def _amount(used: float | None, limit: float | None = None) -> str:
    if used is None:
        return ""
    if limit:
        return f"{used:,.0f} of {limit:,.0f}"
    return f"{used:,.0f}"
