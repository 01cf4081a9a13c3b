"""How a server used its GPUs during one load, from the samples in its own log."""

from __future__ import annotations

from dataclasses import replace

from ngcflow.bench import gpu_use
from ngcflow.bench.measurement import Measurement
from ngcflow.jobs.following import follow
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import Record
from ngcflow.logfiles import clean_line

_LONGEST_LINE = 1 << 16


class _SamplesOfALoad:
    def __init__(self, started: float, ended: float) -> None:
        self.samples = gpu_use.GpuSamples()
        self._period = range(int(started), int(ended) + 1)
        self._partial_line = b""

    def write(self, data: bytes) -> None:
        lines, _, rest = (self._partial_line + data).rpartition(b"\n")
        self._partial_line = rest[-_LONGEST_LINE:]
        for sample in gpu_use.SAMPLE.findall(lines + b"\n"):
            if int(sample.partition(b",")[0]) in self._period:
                self.samples.add(clean_line(sample), position=0)


def with_gpu_use(measurement: Measurement, server: Record) -> Measurement:
    facts = dict(measurement.facts)
    started = facts.pop("load_started", None)
    ended = facts.pop("load_ended", None)
    if not started or not ended or facts.get("device") == "cpu":
        return replace(measurement, facts=facts)
    load = _SamplesOfALoad(started, ended)
    follow(server, None, load.write, Listener(), until=lambda job: True)
    gpus = load.samples.summary(0, 1)
    notes = (*measurement.notes, *gpu_use.notes_on(gpus))
    measurement = replace(measurement, facts=facts, gpu_use=gpus, notes=notes)
    if gpu_use.were_idle(gpus):
        return measurement.spoilt(
            "cpu-fallback", "it ran on the CPU: the GPUs were idle and empty throughout"
        )
    return measurement
