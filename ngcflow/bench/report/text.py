"""CSV and Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import asdict

from ngcflow.bench import latency
from ngcflow.bench.figures import Figures, figures_of, points_with_figures
from ngcflow.bench.report import rows
from ngcflow.bench.results import BenchResult
from ngcflow.errors import printable

_START_OF_A_FORMULA = re.compile(r"\s*[=+@-]")
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.]+(e-?\d+)?")
# Markdown's punctuation, an underscore that is not inside a word, and the colon that makes a URL a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<!\w)_|_(?!\w)|:(?=//)")


def as_csv(results: Sequence[BenchResult]) -> str:
    """A row for each point, with plain numbers."""
    swept = dict.fromkeys(key for result in results for point in result.points for key in point.settings)
    has_load_test = any(_is_load_test(figures) for result in results for figures in figures_of(result))
    records = [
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
        for point, figures in points_with_figures(result)
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if records:
        writer.writerow(map(_csv_cell, records[0].keys()))
    for record in records:
        writer.writerow(map(_csv_cell, record.values()))
    return text.getvalue()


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
    headings, cells = rows.table(results)
    grid = [headings, [_alignment(heading) for heading in headings]]
    grid += [[_escaped(cell) for cell in row] for row in cells]
    paragraphs = [
        [f"| {' | '.join(row)} |" for row in grid],
        [f"- {_escaped(note)}" for note in rows.notes(results)],
    ]
    for result in results:
        facts = [f"- {name}: {_escaped(text)}" for name, text in rows.setup_of(result).items()]
        if facts:
            paragraphs.append([f"**{_escaped(result.name)}**"])
            paragraphs.append(facts)
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _alignment(heading: str) -> str:
    if heading in ("POINT", "UNIT"):
        return "---"
    return "--:"


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))
