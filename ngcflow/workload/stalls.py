"""The field `stall`: where the watchers of a job's tasks meet, and what it cannot be combined with."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ngcflow.workload import paths
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.findings import Findings
from ngcflow.workload.paths import JobPath, Variable
from ngcflow.workload.units import format_duration
from ngcflow.workload.workload import Workload

if TYPE_CHECKING:
    from ngcflow.workload.plan import Plan

STALLED = 121
"""The exit code of a job that was stopped because it had stalled."""
MEETING_PLACE = Mount(JobPath((Variable("HOME"), "/.cache/ngcflow/stalls")), paths.literal("/ngcflow/stalls"))
"""For a batch job that needs a shared folder, and has no `output`."""
_SHORTEST_SAFE = 300
_WAITS_FOR_A_PERSON = r"(?<![\w./-])(jupyter[ -](lab|notebook|server)|tensorboard|code-server)(?![\w.-])"


def meets_outside(workload: Workload) -> bool:
    """Whether a container's own /tmp will not do: there are other nodes, or the host must hear of a stall."""
    return bool(workload.stall) and (workload.nodes > 1 or workload.mpi)


def needs_meeting_place(workload: Workload, *, is_batch: bool) -> bool:
    return meets_outside(workload) and is_batch and not workload.output


def waits_for_a_person(command: str, *, has_ports: bool) -> bool:
    """A notebook is silent and idle for as long as its user is."""
    return has_ports and bool(re.search(_WAITS_FOR_A_PERSON, command))


def check_stall(plan: Plan, findings: Findings) -> None:
    workload = plan.workload
    if not workload.stall or plan.interactive:
        return
    if plan.service:
        remedy = "Remove it. serve.health tells whether a service is well."
        findings.error("stall", "stall would stop a service whenever it has no requests.", remedy)
    elif not plan.argv:
        remedy = "Add command, with the program that the image starts."
        findings.error("stall", "stall needs a command to watch.", remedy, needs="command")
    elif waits_for_a_person(" ".join(plan.argv), has_ports=bool(workload.ports)):
        message = f"stall also stops a notebook or TensorBoard that is left idle for {_limit(plan)}."
        findings.note("stall", message, "Remove it, unless that is meant.")
    elif plan.time and workload.stall >= plan.time:
        message = f"stall is {_limit(plan)}, so the time limit always comes first."
        findings.note("stall", message, "Make it a small part of the time.")
    elif workload.stall < _SHORTEST_SAFE:
        message = f"stall is {_limit(plan)}, and a healthy program may wait that long for a server."
        findings.note("stall", message, "For real work, give it 10m or more.")
    plan.scheduler.rules.check_stall(plan, findings)


def _limit(plan: Plan) -> str:
    return format_duration(plan.workload.stall or 0)
