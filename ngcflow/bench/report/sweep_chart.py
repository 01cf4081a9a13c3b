"""The chart of a sweep: its figure against what was swept. Numbers give lines, and words give bars."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ngcflow.bench.figures import PointFigures, points_with_figures
from ngcflow.bench.report.plots import COLOURS, Bar, Curve, bar_chart, plot
from ngcflow.bench.report.rows import rate_text
from ngcflow.bench.results import BenchPoint, BenchResult
from ngcflow.errors import short_digests

_NUMBER = re.compile(r"[-+]?(\d{1,18}\.?\d{0,18}|\.\d{1,18})([eE][-+]?\d{1,2})?", re.ASCII)
# Values that span this factor get a logarithmic axis, on which 1, 8, 32 and 256 stand apart.
_LOGARITHMIC_SPAN = 16
_MARGIN = 0.04
_MAX_BARS = 40
_MAX_LABEL = 160


def sweep_charts(result: BenchResult) -> list[str]:
    """There is one for each unit, as two have no common axis. A point without a figure is in each."""
    points = points_with_figures(result)
    charts = []
    for unit in dict.fromkeys(figures.unit for _, figures in points if figures.steady):
        own = [one for one in points if one.figures.unit == unit or not one.figures.steady]
        values = _swept_values([point for point, _ in own])
        if values:
            charts.append(_chart(own, values, unit or ""))
    return charts


def _chart(points: Sequence[PointFigures], values: Mapping[str, Sequence[str]], unit: str) -> str:
    title = f"{unit} by {' and '.join(map(_name_of, values))}"
    numeric = [key for key in values if _are_numbers(key, values[key])]
    if numeric:
        x_key = max(numeric, key=lambda key: len(values[key]))
        groups = _grouped(points, [key for key in values if key != x_key])
        if len(groups) <= COLOURS:
            return _lines(title, groups, x_key, values[x_key], unit)
    return _bars(title, points, list(values))


def _swept_values(points: Sequence[BenchPoint]) -> dict[str, list[str]]:
    """Of the keys that have more than one."""
    keys = dict.fromkeys(key for point in points for key in point.settings)
    swept = {}
    for key in keys:
        values = list(dict.fromkeys(point.settings.get(key, "") for point in points))
        if len(values) > 1:
            swept[key] = values
    return swept


def _are_numbers(key: str, values: Sequence[str]) -> bool:
    """A tag such as 25.06 is a word, and so are the versions 1.1 and 1.10."""
    if key == "image" or not all(map(_NUMBER.fullmatch, values)):
        return False
    return len(set(map(float, values))) == len(values)


def _grouped(points: Sequence[PointFigures], keys: Sequence[str]) -> dict[str, list[PointFigures]]:
    """By the label of their values for `keys`."""
    by_values: dict[tuple[str, ...], list[PointFigures]] = {}
    for one in points:
        by_values.setdefault(tuple(one.point.settings.get(key, "") for key in keys), []).append(one)
    labels = _labels([group[0].point for group in by_values.values()], keys)
    return dict(zip(labels, by_values.values(), strict=True))


def _labels(points: Sequence[BenchPoint], keys: Sequence[str]) -> list[str]:
    """Labels that shortening has made alike are numbered, in the order of the table."""
    labels = []
    for point in points:
        settings = {key: point.settings.get(key, "") for key in keys}
        labels.append(_shortened(short_digests(replace(point, settings=settings).label)))
    if len(set(labels)) == len(labels):
        return labels
    return [f"{number}. {label}" for number, label in enumerate(labels, 1)]


def _shortened(text: str) -> str:
    if len(text) <= _MAX_LABEL:
        return text
    return f"{text[: _MAX_LABEL // 2]}…{text[-_MAX_LABEL // 2 :]}"


def _name_of(key: str) -> str:
    return _shortened(key.removeprefix("env."))


def _lines(
    title: str, groups: Mapping[str, Sequence[PointFigures]], x_key: str, values: Sequence[str], unit: str
) -> str:
    numbers = list(map(float, values))
    x_name = _name_of(x_key)
    if min(numbers) > 0 and max(numbers) >= min(numbers) * _LOGARITHMIC_SPAN:
        numbers = list(map(math.log, numbers))
        x_name += " (log scale)"
    lowest = min(numbers)
    span = max(numbers) - lowest
    shares = [_MARGIN + (number - lowest) / span * (1 - 2 * _MARGIN) for number in numbers]
    places = dict(zip(values, shares, strict=True))

    curves = []
    missing = []
    for label, group in groups.items():
        line = []
        for one in group:
            x = places[one.point.settings[x_key]]
            if one.figures.steady:
                line.append((x, one.figures.steady))
            else:
                missing.append((x, 0))
        curves.append(Curve(label or "measured", sorted(line)))
    if missing:
        curves.append(Curve("no figure", missing, "aside"))
    labels = {place: value for value, place in places.items()}
    return plot(title, curves, x_name, unit, x_top=1, x_labels=labels)


def _bars(title: str, points: Sequence[PointFigures], keys: Sequence[str]) -> str:
    """The bars of one value of the last key have one colour."""
    last_values = dict.fromkeys(point.settings.get(keys[-1]) for point, _ in points)
    colours = {}
    if len(keys) > 1 and len(last_values) <= COLOURS:
        colours = {value: colour for colour, value in enumerate(last_values)}
    bars = []
    for one, label in zip(points, _labels([point for point, _ in points], keys), strict=True):
        bars.append(_bar(one, label)._replace(colour=colours.get(one.point.settings.get(keys[-1]), 0)))
    if len(bars) > _MAX_BARS:
        half = _MAX_BARS // 2
        title += f": the {half} highest and the {half} lowest of {len(bars):,} points"
        bars.sort(key=lambda bar: bar.value, reverse=True)
        del bars[half:-half]
    return bar_chart(title, bars)


def _bar(one: PointFigures, label: str) -> Bar:
    point, figures = one
    if not figures.steady:
        return Bar(label, 0, figures.outcome)
    runs = [measurement.steady or 0 for measurement in point.measured]
    return Bar(label, figures.steady, rate_text(figures.steady), min(runs), max(runs))
