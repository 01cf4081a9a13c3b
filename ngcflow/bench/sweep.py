"""A workload's variants: one for each combination of a sweep's values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from ngcflow.bench.hiding import hidden_point
from ngcflow.bench.reading import ReadSettings
from ngcflow.bench.results import BenchPoint, BenchRun
from ngcflow.errors import fault
from ngcflow.images.reference import ImageRef
from ngcflow.workload.bench_fields import LOAD_FIELDS, PRECISIONS, load_settings
from ngcflow.workload.export import site_fields, workload_fields
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site
from ngcflow.workload.sweeps import MAX_POINTS, Sweep, fault_of, field_of, with_arguments, with_settings
from ngcflow.workload.workload import Workload

# No job sees these fields of `bench`, which only say how its log is read.
_READING_FIELDS = ("format", "pattern", "unit", "scope", "batch", "warmup", "flops", "precision")
# These are left out of a point's `configuration`: it stores them plainly, or they do not change what runs.
_NOT_CONFIGURATION = ("name", "image", "command", "env", "gpus", "nodes", "bench")
# A load test's fields are swept, and shown, without the name of their block.
_LOAD_KEYS = {f"bench.{name}": name for name in LOAD_FIELDS}
_UNSWEEPABLE_FIELD = re.compile(r"sweep($|\.)|bench($|\.(sweep|repeats))")


class Variant(NamedTuple):
    settings: dict[str, str]
    """The value of each swept field."""
    workload: Workload


def variants(workload: Workload) -> list[Variant]:
    """Raises InputError for any value that its field cannot take."""
    given = {**(workload.sweep or {}), **(workload.bench or {}).get("sweep", {})}
    sweep = Sweep({_field_of(key, workload): values for key, values in given.items()})
    _check_sweep(sweep, workload)
    base = replace(_without_bench_fields(workload, ("sweep", "repeats")), sweep=None)
    found = []
    for index in range(sweep.size):
        settings = sweep.point(index)
        changed = with_settings(base, settings)
        settings = {_LOAD_KEYS.get(key, key): value for key, value in settings.items()}
        changed = with_arguments(changed, settings)
        if changed.array:
            raise fault("a benchmark is one job, so it cannot have array.", "Add --set array=")
        found.append(Variant(settings, changed))
    return found


def _field_of(key: str, workload: Workload) -> str:
    field = field_of(key, workload)
    if field in LOAD_FIELDS:
        return f"bench.{field}"
    return field


def repeats_of(workload: Workload) -> int:
    return int((workload.bench or {}).get("repeats", 1))


def _check_sweep(sweep: Sweep, workload: Workload) -> None:
    runs = sweep.size * repeats_of(workload)
    if runs > MAX_POINTS:
        message = f"the sweep has {runs} runs, and the most is {MAX_POINTS}."
        raise fault(message, "Split it, or try fewer values.")
    for key, values in sweep.values.items():
        if _UNSWEEPABLE_FIELD.match(key):
            raise fault(f"{key} cannot be swept.", "Give it one value.")
        problem = fault_of(key, values, workload)
        if problem:
            raise fault(*problem)


def _without_bench_fields(workload: Workload, names: Sequence[str]) -> Workload:
    bench = {name: value for name, value in (workload.bench or {}).items() if name not in names}
    return replace(workload, bench=bench)


def read_settings_of(workload: Workload) -> ReadSettings:
    given = {name: value for name, value in (workload.bench or {}).items() if name in ReadSettings._fields}
    if workload.serve is not None and "pattern" not in given:
        given.setdefault("format", "aiperf")
    return ReadSettings(**given, cpu=workload.gpus.number == 0)


def point_of(variant: Variant, plan: Plan | None, repeats: int) -> BenchPoint:
    """The point before any run. A variant that was refused has no plan."""
    workload = variant.workload
    others = {key: value for key, value in workload_fields(workload).items() if key not in _NOT_CONFIGURATION}
    if workload.serve is not None:
        others["load"] = load_settings(workload.bench)
    point = BenchPoint(
        variant.settings, nodes=workload.nodes, runs=(BenchRun(),) * repeats, configuration=digest(others)
    )
    if plan is None:
        return hidden_point(point)
    point = replace(
        point,
        command=plan.argv,
        env=workload.env,
        gpu=plan.gpus.model or plan.site.settings.get("gpu"),
        driver=plan.site.settings.get("driver"),
        gpu_part=_gpu_part(plan),
        flops=(workload.bench or {}).get("flops"),
        precision=_precision(workload, plan),
    )
    if plan.has_container:
        point = replace(point, image=_image_without_digest(workload))
    if plan.gpus.number is not None:
        point = replace(point, gpus=plan.gpus.number * workload.nodes)
    return hidden_point(point)


def _image_without_digest(workload: Workload) -> str:
    if isinstance(workload.image, ImageRef):
        return str(replace(workload.image, digest=None))
    return str(workload.image)


def _gpu_part(plan: Plan) -> str | None:
    if plan.gpus.slice:
        return plan.gpus.slice
    if plan.gpus.fraction:
        return plan.gpus.fraction
    if plan.gpus.memory:
        return f"{plan.gpus.memory >> 20}M"
    return None


def _precision(workload: Workload, plan: Plan) -> str | None:
    stated: str | None = (workload.bench or {}).get("precision")
    if stated:
        return stated
    variable = plan.env.get("PRECISION")
    if variable in PRECISIONS:
        return variable
    return None


def fingerprint(workloads: Iterable[Workload], repeats: int, site: Site, target: Sequence[str]) -> str:
    return digest([[workload_fields(workload) for workload in workloads], repeats, site_fields(site), target])


def as_its_job_sees_it(workload: Workload) -> Workload:
    """The workload without the fields that say how its log is read."""
    return _without_bench_fields(workload, _READING_FIELDS)


def digest(inputs: object) -> str:
    return sha256(json.dumps(inputs, sort_keys=True, default=str).encode()).hexdigest()[:16]
