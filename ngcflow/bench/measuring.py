"""Throughput from logs and results, without launching anything."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import BinaryIO, Literal

from ngcflow.bench import loading
from ngcflow.bench.comparison import DEFAULT_THRESHOLD, Comparison, compare
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.nodes.verdicts import NodeComparison, judge_nodes
from ngcflow.bench.reading import ReadSettings, measure_blocks
from ngcflow.bench.report import page, text
from ngcflow.bench.results import BenchResult
from ngcflow.bench.upgrade.sequential import compare_images
from ngcflow.errors import NotFound, fault
from ngcflow.logfiles import read_blocks, source_name

Result = BenchResult | str | os.PathLike[str]
_WRITERS = {"csv": text.as_csv, "markdown": text.as_markdown, "html": page.as_html}


def measure_log(
    log: str | os.PathLike[str] | BinaryIO,
    *,
    format: str | None = None,
    pattern: str | None = None,
    unit: str | None = None,
    scope: str | None = None,
    batch: int | None = None,
    warmup: int | None = None,
    cpu: bool = False,
) -> Measurement:
    """The steady throughput in a log: a path, `-` or an open file. `cpu` says that no GPU was meant."""
    if (batch is not None and batch < 1) or (warmup is not None and warmup < 0):
        raise fault("batch starts at 1, and warmup at 0.")
    return measure_blocks(read_blocks(log), ReadSettings(format, pattern, unit, scope, batch, warmup, cpu))


def measure_named(name: str, settings: ReadSettings) -> Measurement:
    """A file, or else a job, as `explain` takes them. A folder does not hide the job of its name."""
    if name == "-" or "/" in name or "\0" in name or (os.path.exists(name) and not os.path.isdir(name)):
        return measure_blocks(read_blocks(name), settings)
    # Most logs are files, which need neither the jobs package nor the workload package.
    from ngcflow.bench.job_logs import measure_job
    from ngcflow.jobs.records import NoSuchCopy

    try:
        return measure_job(name, settings)
    except NoSuchCopy:
        raise
    except NotFound as error:
        if os.path.isdir(name):
            return measure_blocks(read_blocks(name), settings)
        raise fault(f'there is no file or job "{name}".', error.problems[0].remedy) from None


def load_result(source: Result) -> BenchResult:
    """From a result's file, a log, or a folder of logs, of which each is one repeat."""
    return read_result(source, ReadSettings())


def read_result(source: Result, settings: ReadSettings) -> BenchResult:
    if isinstance(source, BenchResult):
        return source
    return loading.load(os.fspath(source), settings)


def compare_results(
    base: Result, new: Result | None = None, *, threshold: float | None = None, force: bool = False
) -> Comparison:
    """`threshold` is the loss that counts, by default 0.05. `force` compares runs whose set-ups differ.

    Without `new`, `base` is the result of an upgrade, and its two images are compared.
    """
    if threshold is not None:
        require_threshold(threshold)
    first = load_result(base)
    if new is not None:
        return compare(first, load_result(new), threshold or DEFAULT_THRESHOLD, force=force)
    if not first.upgrade_threshold:
        raise fault(
            "only a result of `bench upgrade` is compared alone.", "Give the base and the new result."
        )
    threshold = threshold or first.upgrade_threshold
    require_threshold(threshold)
    return compare_images(first, threshold, force=force)


def require_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise fault("the threshold must be above 0% and below 100%.", "Write one such as 5%.")


def compare_nodes(result: Result) -> NodeComparison:
    """The verdict on each node of a result of `bench run --each-node`."""
    return judge_nodes(load_result(result))


def report_results(results: Result | Iterable[Result], format: Literal["csv", "markdown", "html"]) -> str:
    """The text of a report on one result or several."""
    if format not in _WRITERS:
        raise fault(f'"{format}" is not a form of report.', f"Write {', '.join(_WRITERS)}.")
    if isinstance(results, BenchResult | str | os.PathLike):
        results = [results]
    sources = list(results)
    loaded = [load_result(source) for source in sources]
    return _WRITERS[format](with_distinct_names(loaded, sources))


def with_distinct_names(results: Sequence[BenchResult], sources: Sequence[Result]) -> list[BenchResult]:
    """If two results have one name, all are named by their files, or else by number."""
    if _are_distinct([result.name for result in results]):
        return list(results)
    paths = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, BenchResult):
            paths.append(f"{source.name} #{number}")
        else:
            paths.append(source_name(source))
    names = [os.path.basename(path.rstrip("/")) for path in paths]
    if not _are_distinct(names):
        names = paths
    return [replace(result, name=name) for result, name in zip(results, names, strict=True)]


def _are_distinct(names: Sequence[str]) -> bool:
    return len(set(names)) == len(names)
