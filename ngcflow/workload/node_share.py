"""The CPUs and memory that go with a job's GPUs, by the site's cpus_per_gpu and memory_per_gpu."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction

from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.units import MIB, NONE
from ngcflow.workload.values import Gpus

CPUS = "cpus_per_gpu"
MEMORY = "memory_per_gpu"
_WORDS = {CPUS: "CPUs", MEMORY: "memory"}
# A GPU has at most seven compute slices, and a profile such as 3g.40gb starts with those that it takes.
_SLICES = 7


def part_of_a_gpu(kind: str) -> Fraction:
    """How much of a GPU one device is, by a name that may hold a MIG profile."""
    profile = re.search(r"([1-7])g\.\d+gb", kind)
    if profile:
        return Fraction(int(profile[1]), _SLICES)
    return Fraction(1)


def in_whole_gpus(gpus: Gpus) -> Fraction:
    """The request as a number of GPUs; 0 where that is not known, as for a share of a GPU's memory."""
    if gpus.memory:
        return Fraction(0)
    if gpus.fraction:
        return Fraction(gpus.fraction)
    return (gpus.number or 0) * part_of_a_gpu(gpus.slice or "")


def left_by_the_workload(plan: Plan) -> list[str]:
    """The site's fields that count for this job, unless its scheduler's own options say the same."""
    if not in_whole_gpus(plan.gpus):
        return []
    given = {CPUS: plan.workload.cpus, MEMORY: plan.workload.memory}
    return [field for field, value in given.items() if not value]


def unknown(plan: Plan, fields: Sequence[str]) -> list[str]:
    """The fields that the site does not give, so that the scheduler has to be asked."""
    return [field for field in fields if field not in plan.site.settings]


def cpus(plan: Plan, fields: Sequence[str]) -> Fraction:
    """The CPUs to ask for on one node. 0 is no request."""
    return _for_the_gpus(plan, CPUS, fields)


def memory(plan: Plan, fields: Sequence[str]) -> int:
    """The bytes to ask for on one node. 0 is no request."""
    return _for_the_gpus(plan, MEMORY, fields) // MIB * MIB


def _for_the_gpus(plan: Plan, field: str, fields: Sequence[str]) -> Fraction:
    value = plan.site.settings.get(field, NONE)
    if field not in fields or value == NONE:
        return Fraction(0)
    return Fraction(str(value)) * in_whole_gpus(plan.gpus)


def note_unknown(plan: Plan, fields: Sequence[str], findings: Findings) -> None:
    missing = unknown(plan, fields)
    if not missing:
        return
    what = " or ".join(_WORDS[field] for field in missing)
    message = f"the job requests no {what}, because render cannot ask the cluster how large its nodes are."
    names = " and ".join(missing)
    remedy = f"Use `ngcflow run`, which requests the GPUs' share of a node, or set {names} in the site."
    findings.note(missing[0], message, remedy)
