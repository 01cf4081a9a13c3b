"""What must hold for the `sweep` of a job."""

from __future__ import annotations

import os
import re

from ngcflow.workload.arrays import EveryPoint
from ngcflow.workload.findings import Findings
from ngcflow.workload.sweeps import MAX_POINTS, Sweep, fault_of, field_of, split_at_placeholders, variable_of
from ngcflow.workload.workload import Workload

_OF_THE_WHOLE_JOB = (
    "version name output code live frozen installed installed_by_point array sweep serve bench"
).split()
_SHELLS = ("sh", "bash", "dash", "zsh")


def check_sweep(workload: Workload, findings: Findings) -> bool:
    """Whether it has points that can be planned."""
    sweep = Sweep(workload.sweep or {})
    problems = {f"sweep.{key}": _fault_of_key(key, sweep, workload) for key in sweep.values}
    problems["sweep"] = _fault_of_whole(sweep, workload)
    problems["array"] = _fault_of_array(sweep, workload)
    for field, problem in problems.items():
        if problem:
            findings.error(field, *problem)
    for key in sweep.values:
        _note_arguments(key, workload, findings)
    return not any(problems.values()) and not findings.is_unread("sweep")


def _fault_of_key(key: str, sweep: Sweep, workload: Workload) -> tuple[str, str] | None:
    field = field_of(key, workload)
    variable = variable_of(key, workload) or ""
    if field.partition(".")[0] in _OF_THE_WHOLE_JOB:
        return f"{key} cannot be swept, as it belongs to the whole job.", "Give it one value."
    if variable.startswith("NGCFLOW_"):
        return f"{variable} cannot be swept, as ngcflow sets it.", "Use another name."
    if variable in workload.secrets:
        return f"{variable} is a secret, and a sweep's values are printed.", "Remove it from the sweep."
    if variable in workload.pass_env:
        return f"{variable} is in both sweep and pass_env.", "Keep one."
    if sum(field_of(other, workload) == field for other in sweep.values) > 1:
        return f"{field} is swept twice.", "Give all its values in one list."
    if _is_set_by_a_flag(field, workload) and not _is_set_by_a_flag(f"sweep.{key}", workload):
        flag = workload._origins[field].source
        return f"{key} is swept, so its value from {flag} would not be used.", f"Write --sweep {key}=VALUE"
    return fault_of(key, sweep.values[key], workload)


def _is_set_by_a_flag(field: str, workload: Workload) -> bool:
    origin = workload._origins.get(field)
    return origin is not None and origin.source.startswith("--")


def _fault_of_whole(sweep: Sweep, workload: Workload) -> tuple[str, str] | None:
    if sweep.size > MAX_POINTS:
        message = f"the sweep has {sweep.size} points, and the most is {MAX_POINTS}."
        return message, "Split it, or try fewer values."
    if workload.serve is not None:
        return "a service cannot be a sweep.", "Start one service for each setting."
    return None


def _fault_of_array(sweep: Sweep, workload: Workload) -> tuple[str, str] | None:
    array = workload.array
    if not array or isinstance(array, EveryPoint) or array.indices[-1] < sweep.size:
        return None
    message = f"array has {array.indices[-1]}, but the sweep's points are numbered 0 to {sweep.size - 1}."
    return message, "In a sweep, array says which points run. To run them all:  --set array="


def _note_arguments(key: str, workload: Workload, findings: Findings) -> None:
    """Each kind of command has its own way to name a value, and the other kind's stays text."""
    variable = variable_of(key, workload)
    command = workload.command
    if not variable or not command:
        return
    if isinstance(command, str):
        if len(split_at_placeholders(command, [key])) > 1:
            message = f"{{{variable}}} stays as it is in a command that is a string."
            findings.note("command", message, f'For the swept value, write "${variable}".')
        return
    has_a_shell = any(os.path.basename(word) in _SHELLS for word in command)
    if not has_a_shell and re.search(rf"\$\{{?{re.escape(variable)}\b", " ".join(command)):
        message = f"${variable} stays as it is in a command that is a list, which no shell reads."
        findings.note("command", message, f"For the swept value, write {{{variable}}}.")
        return
    in_other_case = re.search(rf"(?i)(?<!\$)\{{{re.escape(variable)}\}}", " ".join(command))
    if in_other_case and all(len(split_at_placeholders(word, [key])) == 1 for word in command):
        message = f"{in_other_case[0]} stays as it is in the command, because the swept key is {variable}."
        findings.note("command", message, f"For the swept value, write {{{variable}}}.")
