"""Line plots and bar charts as SVG, which a page can hold without a script or a library."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Literal, NamedTuple

from ngcflow.errors import printable

_WIDTH = 480
_HEIGHT = 250
# The margins around the axes.
_LEFT = 58
_RIGHT = 18
_TOP = 24
_BOTTOM = 40
COLOURS = 6
_MAX_CURVES_IN_LEGEND = 12
_MAX_POINTS_WITH_DOTS = 16
_CHARACTER_WIDTH = 9
Points = Sequence[tuple[float, float]]


class Curve(NamedTuple):
    name: str
    points: Points
    style: Literal["line", "guide", "aside"] = "line"
    """Its class in the page's style sheet: a `guide` is dashed, and what is `aside` is drawn as rings."""
    labels: Sequence[str] = ()
    """A short text for each point."""


class Band(NamedTuple):
    """A shaded stretch of the x axis."""

    name: str
    start: float
    end: float


class Bar(NamedTuple):
    label: str
    value: float
    """0 draws no bar, and `text` then says why."""
    text: str
    lowest: float = 0
    """With `highest`, the range of the runs."""
    highest: float = 0
    colour: int = 0


class _Axes(NamedTuple):
    """Turns values into the picture's coordinates."""

    x_top: float
    y_top: float

    def x(self, value: float) -> float:
        return round(_LEFT + min(value / self.x_top, 1) * (_WIDTH - _LEFT - _RIGHT), 1)

    def y(self, value: float) -> float:
        return round(_HEIGHT - _BOTTOM - min(value / self.y_top, 1) * (_HEIGHT - _TOP - _BOTTOM), 1)


def html_text(value: object) -> str:
    return escape(printable(str(value)))


def plot(
    title: str,
    curves: Sequence[Curve],
    x_name: str,
    y_name: str,
    *,
    bands: Sequence[Band] = (),
    y_top: float = 0,
    x_top: float = 0,
    x_ticks: Sequence[float] = (),
    x_labels: Mapping[float, str] | None = None,
) -> str:
    """Both axes start at zero, so that no difference looks larger than it is.

    With `x_labels`, the caller has a scale of its own, and names the places on it.
    """
    points = [point for curve in curves for point in curve.points]
    y_ticks = _ticks(y_top or max(y for _, y in points) * 1.03)
    axes = _Axes(x_top or max(x for x, _ in points) or 1, y_ticks[-1])
    if x_labels is None:
        x_labels = _x_labels(x_ticks, axes.x_top)

    shapes = [_band(band, axes) for band in bands]
    shapes += _grid_and_ticks(x_labels, y_ticks, axes)
    middle = axes.x(axes.x_top / 2)
    shapes.append(f'<text x="{middle}" y="{_HEIGHT - 5}" text-anchor="middle">{html_text(x_name)}</text>')
    shapes.append(f'<text x="4" y="12">{html_text(y_name)}</text>')
    legend = [f'<span class="key shade">{band.name}</span>' for band in bands]
    for curve, style in zip(curves, _styles(curves), strict=True):
        name = html_text(curve.name)
        shapes.append(f'<g class="{style}"><title>{name}</title>{_curve(curve, axes)}</g>')
        shapes += _point_labels(curve, axes)
        if curve.points and len(curves) <= _MAX_CURVES_IN_LEGEND:
            legend.append(f'<span class="key {style}">{name}</span>')

    caption = html_text(title)
    return (
        f'<figure><figcaption>{caption}</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{caption}">{"".join(shapes)}</svg><p class="keys">{" ".join(legend)}</p></figure>'
    )


def bar_chart(title: str, bars: Sequence[Bar]) -> str:
    """The bars lie on their sides, and their labels are the page's own text, so that a long one wraps."""
    top = max(max(bar.value, bar.highest) for bar in bars) or 1
    rows = []
    for bar in bars:
        shapes = f'<rect width="{bar.value / top:.2%}" height="100%"/>'
        if bar.lowest < bar.highest:
            shapes += f'<line x1="{bar.lowest / top:.2%}" x2="{bar.highest / top:.2%}" y1="50%" y2="50%"/>'
        rows.append(
            f'<span>{html_text(bar.label)}</span><svg class="c{bar.colour}" aria-hidden="true">{shapes}</svg>'
            f"<b>{html_text(bar.text)}</b>"
        )
    legend = ""
    if any(bar.lowest < bar.highest for bar in bars):
        legend = '<p class="keys"><span class="key range">from the slowest run to the fastest</span></p>'
    return (
        f'<figure class="whole"><figcaption>{html_text(title)}</figcaption>'
        f'<div class="bars">{"".join(rows)}</div>{legend}</figure>'
    )


def _x_labels(ticks: Sequence[float], top: float) -> dict[float, str]:
    if not ticks:
        ticks = [tick for tick in _ticks(top, least_step=1) if tick <= top]
    return {tick: _tick_label(tick) for tick in ticks}


def _band(band: Band, axes: _Axes) -> str:
    width = round(axes.x(band.end) - axes.x(band.start), 1)
    box = f'x="{axes.x(band.start)}" y="{_TOP}" width="{width}" height="{axes.y(0) - _TOP}"'
    return f'<rect class="shade" {box}><title>{band.name}</title></rect>'


def _grid_and_ticks(x_labels: Mapping[float, str], y_ticks: Sequence[float], axes: _Axes) -> list[str]:
    shapes = []
    for tick in y_ticks:
        y = axes.y(tick)
        shapes.append(f'<path class="grid" d="M{_LEFT} {y}H{_WIDTH - _RIGHT}"/>')
        shapes.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{_tick_label(tick)}</text>')
    taken_up_to = -math.inf
    for tick, label in sorted(x_labels.items()):
        half_width = (len(label) + 0.5) * _CHARACTER_WIDTH / 2
        x = min(max(axes.x(tick), half_width), _WIDTH - half_width)
        if x - half_width >= taken_up_to:
            taken_up_to = x + half_width
            shapes.append(
                f'<text x="{x}" y="{axes.y(0) + 16}" text-anchor="middle">{html_text(label)}</text>'
            )
    return shapes


def _styles(curves: Sequence[Curve]) -> list[str]:
    """The classes of each curve. The solid lines take the colours in turn."""
    styles = []
    solid_lines = 0
    for curve in curves:
        if curve.style == "line":
            styles.append(f"line c{solid_lines % COLOURS}")
            solid_lines += 1
        else:
            styles.append(curve.style)
    return styles


def _point_labels(curve: Curve, axes: _Axes) -> list[str]:
    """Above and to the left of each point, unless the axis is in the way."""
    shapes = []
    for (x, y), label in zip(curve.points, curve.labels, strict=False):
        place = f'x="{axes.x(x) - 5:.1f}" y="{axes.y(y) - 6:.1f}" text-anchor="end"'
        if axes.x(x) < _LEFT + (len(label) + 1) * _CHARACTER_WIDTH:
            place = f'x="{axes.x(x) + 8:.1f}" y="{axes.y(y):.1f}"'
        shapes.append(f"<text {place}>{html_text(label)}</text>")
    return shapes


def _curve(curve: Curve, axes: _Axes) -> str:
    places = [(axes.x(x), axes.y(y)) for x, y in curve.points]
    dots = "".join(f'<circle cx="{x}" cy="{y}" r="3"/>' for x, y in places)
    if curve.style == "aside":
        return dots
    corners = " ".join(f"{x},{y}" for x, y in places)
    line = f'<polyline points="{corners}"/>'
    if curve.style == "line" and len(places) <= _MAX_POINTS_WITH_DOTS:
        return line + dots
    return line


def _ticks(top: float, least_step: float = 0) -> list[float]:
    """At most five round steps, from zero to `top` or just beyond."""
    top = max(top, 1e-9)
    power = 10.0 ** math.floor(math.log10(top / 5))
    round_step = min(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= top)
    step = max(round_step, least_step)
    return [step * at for at in range(math.ceil(top / step) + 1)]


def _tick_label(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
