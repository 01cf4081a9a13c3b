"""Throughput against latency: a curve for each server, along its concurrencies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.bench import latency
from ngcflow.bench.figures import PointFigures, points_with_figures
from ngcflow.bench.formats.reader import as_number
from ngcflow.bench.report.plots import Curve, plot
from ngcflow.bench.results import BenchResult

_MAX_CURVES = 12
_MAX_LABELLED_CURVES = 2
_ROOM_ON_THE_RIGHT = 1.05
_MOST_MILLISECONDS = 3000


def latency_plots(results: Sequence[BenchResult]) -> list[str]:
    """One for each of the main latencies. All results share them, so that two can be compared."""
    plots = []
    for unit, servers in _servers_by_unit(results).items():
        points = [one for server in servers.values() for one in server]
        if len(points) < 2:
            continue
        for key in latency.headline_keys(*(one.figures.latency_ms for one in points)):
            plots.append(_plot(servers, key, unit))
    return plots


def _servers_by_unit(results: Sequence[BenchResult]) -> dict[str, dict[str, list[PointFigures]]]:
    """Each server's points by its name, in the order of their concurrency."""
    found: dict[str, dict[str, list[PointFigures]]] = {}
    for result in results:
        measured = [one for one in points_with_figures(result) if one.figures.latency_ms]
        for one in sorted(measured, key=_concurrency_of):
            others = {key: value for key, value in one.point.settings.items() if key != "concurrency"}
            name = replace(one.point, settings=others).label
            if len(results) > 1 or not name:
                name = f"{result.name} {name}".strip()
            found.setdefault(one.figures.unit or "", {}).setdefault(name, []).append(one)
    return found


def _concurrency_of(one: PointFigures) -> float:
    """0 if it is not known."""
    return as_number(one.point.measured[0].facts.get("concurrency")) or 0


def _plot(servers: dict[str, list[PointFigures]], key: str, unit: str) -> str:
    title = f"Throughput against {latency.name_of(key)}"
    if len(servers) > _MAX_CURVES:
        title += f": the first {_MAX_CURVES} of {len(servers):,}"
    slowest = max(one.figures.latency_ms[key] for points in servers.values() for one in points)
    time_unit, milliseconds = "ms", 1
    if slowest >= _MOST_MILLISECONDS:
        time_unit, milliseconds = "s", 1000
    curves = []
    for name, points in list(servers.items())[:_MAX_CURVES]:
        places = [(one.figures.latency_ms[key] / milliseconds, one.figures.steady or 0) for one in points]
        curve = Curve(name, places)
        if len(servers) <= _MAX_LABELLED_CURVES and all(map(_concurrency_of, points)):
            curve = curve._replace(labels=[f"{_concurrency_of(one):g}" for one in points])
        curves.append(curve)
    if any(curve.labels for curve in curves):
        unit += ", at each concurrency"
    x_top = slowest / milliseconds * _ROOM_ON_THE_RIGHT
    return plot(title, curves, f"{latency.name_of(key)}, {time_unit}", unit, x_top=x_top)
