"""What can be found wrong on this machine in a moment, and would else show after a night in the queue."""

from __future__ import annotations

import os
import socket
from collections.abc import Sequence
from contextlib import suppress

from ngcflow.jobs.secrets import secret_values, why_unusable
from ngcflow.render.health import listening_at
from ngcflow.workload import paths
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.findings import Findings
from ngcflow.workload.paths import JobPath
from ngcflow.workload.plan import CACHE_FIELD, Plan

_MADE_AT_THE_START = ("stall", "output", "home", CACHE_FIELD)


def expanded(path: JobPath) -> str | None:
    """The path as this machine reads it; None if a variable in it is not set here."""
    text = ""
    for part in path.parts:
        value = part if isinstance(part, str) else os.environ.get(part.name)
        if not value:
            return None
        text += value
    return text


def findings_of(plan: Plan) -> Findings:
    """Empty ones, which know the line of each field."""
    findings = Findings()
    findings.origins = {**plan.site._origins, **plan.workload._origins}
    return findings


def check_here(plan: Plan, *, force: bool, coming: Sequence[str] = ()) -> Findings:
    """The folders in `coming` will have been made, and filled, by the time that the job starts."""
    findings = findings_of(plan)
    if not plan.scheduler.uses_runtimes:
        return findings  # Its jobs see nothing of this machine.
    if plan.service and plan.scheduler.is_local and not plan.interactive:
        _check_port(plan, findings)
    for name, value in secret_values(plan).items():
        if not value:
            findings.error("secrets", *why_unusable(name), item=name)
    for mount in plan.mounts:
        field = plan.field_of(mount)
        is_made_by_the_launch = field == "pip" or (field == "code" and plan.frozen is not None)
        if not is_made_by_the_launch and not _comes_with(mount.source, coming):
            _check_path(plan, field, mount.source, mount, findings, force)
    if plan.image_file and not _comes_with(plan.image_file, coming):
        _check_path(plan, "image", plan.image_file, None, findings, force)
    return findings


def _comes_with(source: JobPath, folders: Sequence[str]) -> bool:
    """Whether it is one of the folders, or lies in one, or is made on the way to one."""
    path = expanded(source)
    if not path or not folders or os.path.exists(path):
        return False
    real_path = os.path.realpath(path)
    for folder in map(os.path.realpath, folders):
        if os.path.commonpath([real_path, folder]) in (real_path, folder):
            return True
    return False


def _check_path(
    plan: Plan, field: str, source: JobPath, mount: Mount | None, findings: Findings, force: bool
) -> None:
    path = expanded(source)
    unset = _unset_variable(plan, source)
    if unset:
        message, remedy = f"${unset} is not set.", "Export it."
    elif path and field in _MADE_AT_THE_START:
        if _can_be_made(path):
            return
        message, remedy = f"you cannot write to {path}.", "Choose another folder."
    elif path and not os.path.exists(path):
        message, remedy = f"{path} does not exist.", "Create it, or correct the path."
    else:
        return

    # A compute node has disks and variables of its own, which the site's own mounts may name.
    if plan.scheduler.is_local:
        findings.error(field, f"{field}: {message}", remedy, item=mount)
    elif force or mount in plan.site.settings.get("mounts", ()):
        findings.note(field, f"{field}: {message}", remedy, item=mount)
    else:
        remedy += "\nIf only the compute nodes have it, add --force."
        findings.error(field, f"{field}: {message}", remedy, item=mount)


def _unset_variable(plan: Plan, path: JobPath) -> str | None:
    """One that the job will not have either."""
    if plan.setup:
        return None
    set_for_the_job = ("TMPDIR", *plan.scheduler.control.variable_prefixes)
    for name in path.variables:
        is_set_later = name in (paths.JOB_ID, paths.INDEX) or name.startswith(set_for_the_job)
        if not os.environ.get(name) and not is_set_later:
            return name
    return None


def _check_port(plan: Plan, findings: Findings) -> None:
    """Whatever listens there already would pass for the service."""
    address, port = listening_at(plan)
    host = (address or "127.0.0.1").strip("[]")
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        remedy = "Stop that, or choose another serve.port."
        findings.error("serve.port", f"something already listens on port {port} of this machine.", remedy)


def _can_be_made(path: str) -> bool:
    while not os.path.lexists(path):
        path = os.path.dirname(path) or "."
    return os.path.isdir(path) and os.access(path, os.W_OK)
