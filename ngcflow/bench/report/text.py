"""CSV and Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import asdict

from ngcflow.bench import latency
from ngcflow.bench.figures import Figures, figures_of, points_with_figures
from ngcflow.bench.nodes.verdicts import judge_nodes
from ngcflow.bench.report import node_rows, rows
from ngcflow.bench.report.setup import setup_of
from ngcflow.bench.results import BenchResult
from ngcflow.errors import printable

_START_OF_A_FORMULA = re.compile(r"\s*[=+@-]")
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.]+(e-?\d+)?")
# Markdown's punctuation, an underscore that is not inside a word, and the colon that makes a URL a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<!\w)_|_(?!\w)|:(?=//)")


def as_csv(results: Sequence[BenchResult]) -> str:
    """A row for each point, or for each node, with plain numbers."""
    records = _point_records(results)
    for result in results:
        if result.each_node:
            comparison = judge_nodes(result)
            records += [
                {"name": result.name, **asdict(row)} for row in (*comparison.points, *comparison.slow_pairs)
            ]
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if records:
        writer.writerow(map(_csv_cell, columns))
    for record in records:
        writer.writerow(map(_csv_cell, map(record.get, columns)))
    return text.getvalue()


def _point_records(results: Sequence[BenchResult]) -> list[dict[str, object]]:
    swept = dict.fromkeys(key for result in results for point in result.points for key in point.settings)
    has_load_test = any(_is_load_test(figures) for result in results for figures in figures_of(result))
    return [
        {
            "name": result.name,
            **{f"sweep.{key}": point.settings.get(key) for key in swept},
            **_figure_columns(figures),
            "nodes": point.nodes,
            "image": point.image,
            "digest": point.digest,
            **_load_test_columns(figures, has_load_test),
        }
        for result in results
        if not result.each_node
        for point, figures in points_with_figures(result)
    ]


def _figure_columns(figures: Figures) -> dict[str, object]:
    columns = asdict(figures)
    del columns["latency_ms"], columns["failed_requests"]
    return columns


def _is_load_test(figures: Figures) -> bool:
    return bool(figures.latency_ms) or figures.failed_requests is not None


def _load_test_columns(figures: Figures, are_wanted: bool) -> dict[str, object]:
    if not are_wanted:
        return {}
    latencies = {f"{key}_ms": figures.latency_ms.get(key) for key in latency.KEYS}
    return {**latencies, "failed_requests": figures.failed_requests}


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return f"{value:.7g}"
    if _START_OF_A_FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        # The quote keeps a spreadsheet from running it.
        return "'" + printable(value)
    return printable(value)


def as_markdown(results: Sequence[BenchResult]) -> str:
    sweeps = [result for result in results if not result.each_node]
    paragraphs = [_table_lines(*rows.table(sweeps)), _list_lines(rows.notes(sweeps))]
    for result in results:
        if result.each_node:
            comparison = judge_nodes(result)
            paragraphs.append([_escaped(node_rows.headline(comparison))])
            paragraphs.append(_table_lines(*node_rows.table(node_rows.to_list(comparison))))
            paragraphs.append(
                _list_lines([*node_rows.reasons(comparison), *node_rows.notes(result, comparison)])
            )
        facts = [f"- {name}: {_escaped(text)}" for name, text in setup_of(result).items()]
        if facts:
            paragraphs.append([f"**{_escaped(result.name)}**"])
            paragraphs.append(facts)
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _table_lines(headings: Sequence[str], cells: Sequence[Sequence[str]]) -> list[str]:
    if not headings:
        return []
    grid = [headings, [_alignment(heading) for heading in headings]]
    grid += [[_escaped(cell) for cell in row] for row in cells]
    return [f"| {' | '.join(row)} |" for row in grid]


def _list_lines(notes: Sequence[str]) -> list[str]:
    return [f"- {_escaped(note)}" for note in notes]


def _alignment(heading: str) -> str:
    if heading in ("POINT", "UNIT", "NODE", "HARDWARE", "VERDICT"):
        return "---"
    return "--:"


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))
