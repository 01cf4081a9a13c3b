"""What a report says of where and how a result was measured."""

from __future__ import annotations

from collections.abc import Sequence

from ngcflow.bench.figures import Figures, figures_of
from ngcflow.bench.formats.reader import as_number
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.report.rows import lack_of_reference
from ngcflow.bench.results import BenchResult, pinned_image
from ngcflow.bench.upgrade.sequential import outcome_text, rounds_of, stored_comparison


def setup_of(result: BenchResult) -> dict[str, str]:
    """Where and on what it ran. What is not known is left out."""
    all_figures = figures_of(result)
    measured = [measurement for point in result.points for measurement in point.measured]
    facts: dict[str, Sequence[object]] = {
        "Upgrade": [_upgrade_text(result)],
        "Started": [result.created],
        "Target": [result.target],
        "Site": [result.site],
        "Image": [pinned_image(point) for point in result.points],
        "GPU": [_gpu_text(figures) for figures in all_figures],
        "CPUs": [f"{point.cpus:g}" for point in result.points if point.cpus],
        "Driver": [figures.driver for figures in all_figures],
        "Model": _values_of("model", measured),
        "Tokens": [_lengths_text(measurement) for measurement in measured],
        "Software": _values_of("software", measured),
        "Method": [measurement.method for measurement in measured],
        "Reference": [lack_of_reference([result])],
    }
    setup = {}
    for name, values in facts.items():
        distinct = dict.fromkeys(str(value) for value in values if value)
        if distinct:
            setup[name] = ", ".join(distinct)
    return setup


def _values_of(fact: str, measured: Sequence[Measurement]) -> list[object]:
    return [measurement.facts.get(fact) for measurement in measured]


def _upgrade_text(result: BenchResult) -> str | None:
    comparison = stored_comparison(result)
    if comparison is None:
        return None
    return outcome_text(comparison, rounds_of(result))


def _lengths_text(measurement: Measurement) -> str | None:
    """Of a load test's requests. They are rounded, so that its runs have them in common."""
    prompt = as_number(measurement.facts.get("input_tokens"))
    answer = as_number(measurement.facts.get("output_tokens"))
    if not prompt or not answer:
        return None
    prompt, answer = (float(f"{length:.2g}") for length in (prompt, answer))
    return f"about {prompt:,.0f} in and {answer:,.0f} out"


def _gpu_text(figures: Figures) -> str | None:
    if figures.device == "cpu":
        return "none: it ran on the CPU"
    return figures.gpu
