"""A workload with a sweep, as an array: which points one submission can run, and what they have in common."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

from ngcflow.errors import InputError
from ngcflow.workload import paths
from ngcflow.workload.arrays import Array, EveryPoint
from ngcflow.workload.findings import Findings
from ngcflow.workload.packages import installed_for
from ngcflow.workload.sweep_checks import check_sweep
from ngcflow.workload.sweeps import Sweep, variable_of, with_arguments, with_settings
from ngcflow.workload.workload import Workload

# An engine, an entrypoint, a launcher or the script reads these before a copy's program starts.
_READ_EARLIER = r"NVIDIA_\w+|CUDA_VISIBLE_DEVICES|MASTER_(ADDR|PORT)|(OMPI|PMIX)_MCA_\w+|HOME|TMPDIR"


class NeedsParts(InputError):
    """No one script or manifest runs all of a sweep's points. `run` then submits several."""

    workload: Workload


def sweep_of(workload: Workload) -> Sweep:
    return Sweep(workload.sweep or {})


def has_own_program(workload: Workload) -> bool:
    """Whether a shell can stand before the command. Flags alone are for the image's entrypoint."""
    if isinstance(workload.command, tuple):
        return not workload.command[0].startswith("-")
    return workload.command is not None


def chosen_by_the_copy(workload: Workload) -> dict[str, str]:
    """The keys whose values a copy can pick as it starts, each with its variable."""
    chosen = {}
    for key in sweep_of(workload).values:
        variable = variable_of(key, workload)
        if variable and has_own_program(workload) and not re.fullmatch(_READ_EARLIER, variable):
            chosen[key] = variable
    return chosen


def common_settings(workload: Workload, index: int) -> dict[str, str]:
    """The point's values of the other keys, which are the same for all copies of a submission."""
    chosen = chosen_by_the_copy(workload)
    return {key: value for key, value in sweep_of(workload).point(index).items() if key not in chosen}


def groups(workload: Workload) -> list[list[int]]:
    """The indices that each submission runs."""
    by_settings: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index in array_of(workload).indices:
        by_settings[tuple(common_settings(workload, index).values())].append(index)
    return list(by_settings.values())


def array_of(workload: Workload) -> Array:
    array = workload.array
    if array and not isinstance(array, EveryPoint):
        return array
    limit = None
    if array:
        limit = array.limit
    return EveryPoint(0, sweep_of(workload).size - 1, 1, limit)


def with_own_folders(workload: Workload) -> Workload:
    """Points that shared a folder would overwrite each other's checkpoints."""
    output = workload.output
    if not output or paths.INDEX in output.variables:
        return workload
    return replace(workload, output=paths.parse_path(f"{output}/${{{paths.INDEX}}}", None))


def as_an_array(workload: Workload, findings: Findings) -> Workload:
    """Ready to be planned. Doing it again changes nothing."""
    if not workload.sweep:
        if isinstance(workload.array, EveryPoint):
            limit = workload.array.as_written
            message = f"array: {limit} limits the points of a sweep, and there is none."
            findings.error("array", message, f"Write a range before it: 1-20{limit}", needs="sweep")
        return workload
    is_sound = check_sweep(workload, findings) and _is_one_submission(workload, findings)
    if not is_sound:
        # One point, so that the checks that follow find only other faults.
        return replace(workload, sweep=None, array=Array(0, 0), serve=None)

    array = array_of(workload)
    if not workload._has_swept_fields:
        workload = _with_common_settings(workload, array.first, findings)
    return with_own_folders(replace(workload, array=array, _has_swept_fields=True))


def _with_common_settings(workload: Workload, index: int, findings: Findings) -> Workload:
    settings = common_settings(workload, index)
    try:
        changed = with_settings(workload, settings)
    except InputError as error:
        findings.errors += error.problems
        return workload
    changed = _with_its_packages(changed)
    if has_own_program(changed):
        return changed
    return replace(changed, _swept_flags=tuple(with_arguments(changed, settings).command or ()))


def _with_its_packages(workload: Workload) -> Workload:
    """In a repeat, those that were installed for this image and this `pip`."""
    if "pip" in sweep_of(workload).values:
        # The value comes from the record's own sweep, and not from a flag that asks for the file anew.
        origins = {key: origin for key, origin in workload._origins.items() if key != "installed.pip"}
        workload = replace(workload, _origins=origins)
    for installed in (workload.installed_by_point or {}).values():
        candidate = replace(workload, installed=installed)
        if installed_for(candidate):
            return candidate
    return workload


def _is_one_submission(workload: Workload, findings: Findings) -> bool:
    first, *others = groups(workload)
    if not others:
        return True
    if findings.errors:
        return False
    ours = common_settings(workload, first[0])
    theirs = [common_settings(workload, other[0]) for other in others]
    keys = [key for key in ours if any(settings[key] != ours[key] for settings in theirs)]
    message = f"the sweep's points differ in {', '.join(keys)}, so one script or manifest cannot run them."
    remedy = f"`ngcflow run` submits them all. To render some that agree:  --set array={Array.of(first)}"
    findings.error("sweep", message, remedy)
    error = NeedsParts(*findings.errors)
    error.workload = workload
    raise error
