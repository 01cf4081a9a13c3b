"""From one log to its measurement."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ngcflow.bench import gpu_use, steady
from ngcflow.bench.formats import READERS
from ngcflow.bench.formats.pattern import PatternReader
from ngcflow.bench.formats.reader import FormatReader, Series, as_number, failed_requests
from ngcflow.bench.gpu_use import GpuUse
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.scanner import ThroughputScanner
from ngcflow.bench.steady import SteadyState
from ngcflow.errors import closest, fault

_METHODS = {
    "series": steady.METHOD,
    "whole": "the program's own figure for the whole run",
    "plateau": "the plateau at the largest message sizes",
}
# With more failures than this, the 99th percentile is among them, and the rest had a lighter load.
_MAX_FAILED_SHARE = 0.01


class ReadSettings(NamedTuple):
    """How to read a log."""

    format: str | None = None
    pattern: str | None = None
    unit: str | None = None
    scope: str | None = None
    batch: int | None = None
    warmup: int | None = None
    cpu: bool = False
    """The run was meant for the CPU."""

    def scanner(self) -> ThroughputScanner:
        """Raises InputError if the settings contradict each other, or name no format."""
        if self.pattern is not None and self.format in (None, "pattern"):
            return ThroughputScanner([PatternReader(self.pattern, self.unit, self.scope)])
        if self.pattern is not None or self.unit or self.scope or self.format == "pattern":
            raise fault(
                "unit and scope describe a pattern, which takes the place of a format.",
                "Give one or the other.",
            )
        if self.format is None:
            return ThroughputScanner([reader() for reader in READERS.values()])
        if self.format in READERS:
            return ThroughputScanner([READERS[self.format]()])
        remedy = f"The formats are: {', '.join(READERS)}."
        match = closest(self.format, READERS, 0.5)
        if match:
            remedy = f'Did you mean "{match}"?'
        raise fault(f'there is no format "{self.format}".', remedy)


def series_of(reader: FormatReader, settings: ReadSettings) -> Series:
    """The reader's series, in samples where the size of a step is known."""
    series = reader.series()
    batch = settings.batch or series.facts.get("batch")
    if series.scope != "steps" or not batch:
        return series
    facts = {**series.facts, "batch": batch}
    if "tflops_per_rate" in facts:
        facts["tflops_per_rate"] /= batch
    values = [value * batch for value in series.values]
    return series._replace(values=values, unit="samples/s", scope="global", facts=facts)


def measure_blocks(blocks: Iterable[bytes], settings: ReadSettings) -> Measurement:
    scanner = settings.scanner()
    for block in blocks:
        scanner.feed(block)
    return measure(scanner, settings)


def measure(scanner: ThroughputScanner, settings: ReadSettings) -> Measurement:
    """Finishes a scanner that has been given the whole log."""
    scanner.finish()
    reader = scanner.best_reader()
    if reader is None:
        return _without_readings(scanner, settings)
    series = series_of(reader, settings)
    state = _steady_state(series, settings.warmup)
    gpus = _steady_gpu_use(scanner, reader, series, state)
    cpu_evidence = _cpu_evidence(scanner, reader, gpus)

    notes = list(series.notes)
    if state.value and state.note:
        notes.append(state.note)
    notes += gpu_use.notes_on(gpus)
    measurement = Measurement(
        "ok",
        format=reader.name,
        steady=state.value,
        unit=series.unit,
        scope=series.scope,
        spread=state.spread,
        method=_METHODS[series.kind],
        readings=tuple(series.values),
        warmup=state.warmup,
        stalls=tuple(state.stalls),
        closing=state.closing,
        facts=_facts(series, state, on_cpu=bool(cpu_evidence or settings.cpu)),
        gpu_use=gpus,
        notes=tuple(notes),
        latency_ms={key: value for key, value in series.latency.items() if as_number(value)},
    )

    failure = reader.failure or series.failure or scanner.problems.failure
    if failure:
        return measurement.spoilt(failure.outcome, failure.reason)
    if cpu_evidence and not settings.cpu:
        return measurement.spoilt("cpu-fallback", f"it ran on the CPU: {cpu_evidence}")
    if not state.value:
        return measurement.spoilt("too-few", state.note or "it ends too early")
    return _with_failed_requests(measurement)


def _with_failed_requests(measurement: Measurement) -> Measurement:
    failed = measurement.facts.get("failed_requests")
    if not failed:
        return measurement
    total = failed + measurement.facts.get("requests", 0)
    failure = failed_requests(failed, total)
    if failed > total * _MAX_FAILED_SHARE:
        return measurement.spoilt(failure.outcome, failure.reason)
    return replace(measurement, notes=(*measurement.notes, f"{failure.reason}, and are not counted"))


def _steady_state(series: Series, warmup: int | None) -> SteadyState:
    if series.kind == "series":
        return steady.find_steady(series.values, warmup)
    if series.kind == "plateau":
        return steady.find_plateau(series.values)
    if not series.values:
        return SteadyState(None)
    return SteadyState(series.values[0])


def _steady_gpu_use(
    scanner: ThroughputScanner, reader: FormatReader, series: Series, state: SteadyState
) -> tuple[GpuUse, ...]:
    """A sample's position counts lines, of which several may have gone into one reading."""
    lines_per_reading = 0.0
    if series.values and series.kind != "whole":
        lines_per_reading = reader.count / len(series.values)
    first = max(state.warmup * lines_per_reading, 1)
    last = (len(series.values) - state.closing) * lines_per_reading
    return scanner.gpu_samples.summary(first, last)


def _facts(series: Series, state: SteadyState, *, on_cpu: bool) -> dict[str, Any]:
    facts = dict(series.facts)
    tflops = as_number(facts.pop("tflops_per_rate", 0) * (state.value or 0))
    if tflops:
        facts["tflops_per_gpu"] = tflops
    if on_cpu:
        facts.pop("gpus", None)
        facts["device"] = "cpu"
    for name in ("gpus", "batch", "requests", "failed_requests", "concurrency"):
        if name in facts:
            facts[name] = int(facts[name])
    return facts


def _cpu_evidence(scanner: ThroughputScanner, reader: FormatReader, gpus: tuple[GpuUse, ...]) -> str | None:
    """How it is known that the run was on the CPU; None if nothing shows that."""
    device = reader.facts.get("device")
    if device == "cpu":
        return "the program says so"
    if device:
        return None
    if gpu_use.were_idle(gpus):
        return "the GPUs were idle and empty throughout"
    message = scanner.problems.no_gpu_message(reader.framework)
    if message and not any(gpu.use for gpu in gpus):
        return f'the log says "{message}"'
    return None


def _without_readings(scanner: ThroughputScanner, settings: ReadSettings) -> Measurement:
    gpus = scanner.gpu_samples.summary(0, 0)
    for reader in (*scanner.readers, scanner.problems):
        if reader.failure:
            outcome, reason = reader.failure
            return Measurement(outcome, reason, format=reader.name or None, gpu_use=gpus)
    for reader in scanner.readers:
        if reader.why_no_readings:
            outcome, reason = reader.why_no_readings
            return Measurement(outcome, reason, format=reader.name, gpu_use=gpus)
    if settings.pattern:
        reason = "no line matches the pattern"
    else:
        reason = f"no line is a reading of {settings.format or 'a known format'}"
    return Measurement("no-readings", reason, settings.format, gpu_use=gpus)
