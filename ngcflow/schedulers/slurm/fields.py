"""The `slurm` block of a workload or a site."""

from __future__ import annotations

from ngcflow.workload.block import BlockSpec
from ngcflow.workload.common_fields import DURATION, NAME, OPTIONS, choice, priorities
from ngcflow.workload.kinds import Field, FieldSet, MapOf, Scalar
from ngcflow.workload.values import one_of


def _parse_signal(text: str) -> str:
    name = text.lower().removeprefix("sig")
    return one_of("term", "usr1")(name).upper()


_SETTINGS = FieldSet(
    {
        "partition": Field(NAME, "The partition to submit to."),
        "account": Field(NAME, "The account to charge."),
        "qos": Field(NAME, "The quality of service."),
        "priorities": priorities(NAME, "QOS"),
        "gpu_types": Field(
            MapOf(Scalar(str.lower), NAME),
            "The GRES type of each GPU model or MIG profile, where the names differ.",
        ),
        "gpu_request": Field(
            choice("gres", "gpus-per-node", "gpus", "none"),
            "The sbatch option that requests GPUs; default gres.",
        ),
        "mpi": Field(NAME, "srun's plugin for `mpi: true`; default pmix, or pmi2 without it."),
        "signal": Field(
            Scalar(_parse_signal, enum=["TERM", "USR1"]),
            "With retries, the signal that tells the program to checkpoint; default TERM.",
        ),
        "warning": Field(DURATION, "How long before the time limit that signal is sent; default 2m."),
        "options": Field(OPTIONS, "More sbatch options, written as #SBATCH lines."),
        "srun_options": Field(OPTIONS, "More srun options, including those of Pyxis."),
    }
)

BLOCK = BlockSpec(
    in_workload=_SETTINGS,
    in_site=_SETTINGS,
    workload_hints={
        "partition": "slurm.partition",
        "account": "slurm.account",
        "pyxis": "slurm.srun_options",
    },
    site_hints={
        "partition": "slurm.partition",
        "account": "slurm.account",
        "gpu_request": "slurm.gpu_request",
    },
)
