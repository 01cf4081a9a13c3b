"""What Apptainer and Pyxis have in common: the host's variables and GPUs come in without being asked for."""

from __future__ import annotations

import re

from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.flags import Flag, Grammar, values
from ngcflow.importer.gap_notes import listed
from ngcflow.importer.shell.values import Value

# Neither runtime passes the host's search paths on. The rest are settings of the tools themselves.
_STAYS_ON_THE_HOST = re.compile(
    r"PATH|LD_LIBRARY_PATH|HOME|PWD|OLDPWD|UID|GID|MODULEPATH|MANPATH"
    r"|(APPTAINER|SINGULARITY)(ENV)?_.*|(ENROOT|PYXIS|SBATCH|SRUN|SALLOC|SLURM|LMOD)_.*"
)
_TUNES_A_GPU_JOB = re.compile(r"(NCCL|CUDA|CUDNN|NVTE|(PY)?TORCH|TF|XLA|UCX|FI|OMPI|PMIX|OMP|MKL|MASTER)_")
_IF_NEEDED = "If the program needs it, use env."


def variables_with_prefix(draft: WorkloadDraft, prefixes: tuple[str, ...]) -> dict[str, Value]:
    """The exported variables with one of these, by the rest of their names. A later prefix wins."""
    found = {}
    for prefix in prefixes:
        for name, value in draft.launch.exported().items():
            if name.startswith(f"{prefix}_"):
                found[name.removeprefix(f"{prefix}_")] = value
    return found


def flags_in_variables(
    draft: WorkloadDraft, prefixes: tuple[str, ...], grammar: Grammar, other_names: dict[str, str]
) -> list[Flag]:
    """Both runtimes take most of their flags from variables too."""
    flags = []
    for name, value in variables_with_prefix(draft, prefixes).items():
        flag = grammar.from_variable(other_names.get(name, name), value.text)
        if flag:
            draft.launch.doubts |= value.doubts
            flags.append(flag)
    return flags


def inherit_variables(draft: WorkloadDraft) -> None:
    """Add the variables that the text exports, and those that Slurm's --export adds."""
    of_job = values(draft.job_flags).get("export", "ALL").split(",")
    of_step = values(draft.launch.wrappers.step_flags).get("export", "ALL").split(",")
    if "ALL" in map(str.upper, of_step):
        _inherit_exports(draft)
    for pair in of_job + of_step:
        name = pair.partition("=")[0]
        if name.upper() in ("", "ALL", "NONE", "NIL"):
            continue
        if _STAYS_ON_THE_HOST.fullmatch(name):
            if "=" in pair:
                draft.leave_out(f"--export={pair}", "it is for the host", _IF_NEEDED)
        elif name in draft.launch.exported() and pair not in of_step:
            draft.add_variable(name)  # The script's own export comes after the job's.
        else:
            draft.add_variable(pair)


def _inherit_exports(draft: WorkloadDraft) -> None:
    lost = []
    unrelated = []
    for name in draft.launch.exported():
        if _STAYS_ON_THE_HOST.fullmatch(name):
            if _reached_the_program(name, draft.launch.runtime):
                lost.append(name)
        elif _is_for_something_else(draft, name):
            unrelated.append(name)
        else:
            draft.add_variable(name)
    if unrelated:
        message = f"these are left out, as only another code block exports them: {listed(unrelated)}."
        draft.note(message, "If the program needs one, add it to env or secrets.", "env")
    if lost:
        draft.note(f"the exported {listed(lost)} stays on the host.", _IF_NEEDED, "env")


def _is_for_something_else(draft: WorkloadDraft, name: str) -> bool:
    launch = draft.launch
    if name not in launch.of_other_blocks or name in launch.wrappers.assigned:
        return False
    return not _TUNES_A_GPU_JOB.match(name) or draft.secrets.is_secret(name)


def _reached_the_program(name: str, runtime: str) -> bool:
    """Whether the original's program saw this variable, or did if the image had none of its own."""
    if runtime == "pyxis" and name in ("PATH", "LD_LIBRARY_PATH", "HOME"):
        return True
    return name.startswith("SLURM_")


def use_unrequested_gpus(draft: WorkloadDraft) -> None:
    """The job uses GPUs if its node has them, and does not ask the scheduler for any."""
    field = f"{draft.scheduler}.gpu_request"
    draft.fields[field] = "none"
    draft.note(
        "the job asks its scheduler for no GPUs, and neither does the workload.",
        f"Set gpus to the number on each node. To ask for them, remove {field}.",
        "gpus",
    )
