"""The lines of the built-in benchmarks, which any program may print: a marker and a JSON object."""

from __future__ import annotations

from typing import Any

from ngcflow.bench.formats.reader import FormatReader, Series, StepReadings, as_number, json_after

_MARKER = "ngcflow-bench: "
_KEYS_OF_A_READING = {"step", "rate", "loss"}


class BuiltinReader(FormatReader):
    name = "ngcflow"
    markers = (_MARKER.encode(),)

    def __init__(self) -> None:
        super().__init__()
        self._notes: list[str] = []

    def series(self) -> Series:
        return super().series()._replace(notes=self._notes)

    def read(self, line: str) -> None:
        fields = json_after(_MARKER, line)
        if "rate" in fields:
            self.readings.add(as_number(fields["rate"]) or 0, fields.get("step"))
        if not fields.keys() <= _KEYS_OF_A_READING:
            self._read_facts(fields)

    def _read_facts(self, fields: dict[str, Any]) -> None:
        self.unit = str(fields.get("unit", self.unit))[:40]
        if fields.get("scope") in ("global", "per-gpu"):
            self.scope = fields["scope"]
        if "test" in fields and self.readings.count:
            self._notes = ["the log holds several tests, and this is the last"]
            self.readings = StepReadings()
            self.facts = {}
        for name in ("device", "gpu", "precision", "software", "test"):
            if fields.get(name):
                self.facts[name] = str(fields[name])[:200]
        for name in ("gpus", "batch", "flops", "buffer_bytes"):
            number = as_number(fields.get(name))
            if number:
                self.facts[name] = number
