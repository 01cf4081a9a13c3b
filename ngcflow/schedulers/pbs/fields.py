"""The `pbs` block of a workload or a site."""

from __future__ import annotations

from ngcflow.workload.block import BlockSpec
from ngcflow.workload.common_fields import HOSTS, NAME, OPTIONS, choice
from ngcflow.workload.kinds import Field, FieldSet, Scalar
from ngcflow.workload.values import matching

_RESOURCE = r"[\w.-]+=[\w.,@+/-]+"
_RESOURCES = Scalar(matching(rf":?{_RESOURCE}(:{_RESOURCE})*", "a list of resources", "Write A=1:B=2."))

_FIELDS = {
    "queue": Field(NAME, "The queue to submit to."),
    "account": Field(NAME, "The account to charge."),
    "gpu_request": Field(
        choice("ngpus", "none"),
        "How GPUs are requested; default ngpus. Use none if the queue gives whole nodes.",
    ),
    "request": Field(
        choice("select", "flat", "chunk-per-gpu"),
        "Whether to request a chunk per node (select), totals (flat), or a chunk per GPU. "
        "By default `run` chooses, and `render` writes select.",
    ),
    "select": Field(_RESOURCES, "More resources for each node, such as scratch_local=100gb."),
    "hosts": Field(HOSTS, "The host of each node, in order."),
    "options": Field(OPTIONS, "More qsub options, written as #PBS lines."),
}
# Shell text that runs outside the container may come only from a site.
_MPIEXEC = Field(
    Scalar(str),
    'Shell text that starts MPI ranks on several nodes; default mpiexec -machinefile "$PBS_NODEFILE".',
)
_HINTS = {"mpiexec": "It runs on the host, so only a site file can set it."}

BLOCK = BlockSpec(
    in_workload=FieldSet(_FIELDS, _HINTS),
    in_site=FieldSet({**_FIELDS, "mpiexec": _MPIEXEC}, _HINTS),
    workload_hints={"queue": "pbs.queue"},
    site_hints={"account": "pbs.account", "queue": "pbs.queue"},
)
