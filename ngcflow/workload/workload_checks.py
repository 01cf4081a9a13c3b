"""What must hold for a workload, whatever its target."""

from __future__ import annotations

from itertools import pairwise

from ngcflow.errors import RefusedTag
from ngcflow.images import policy
from ngcflow.images.reference import ImageRef
from ngcflow.workload import paths
from ngcflow.workload.checks import LONGEST_ARGUMENT
from ngcflow.workload.findings import Findings
from ngcflow.workload.site import Site
from ngcflow.workload.typography import find_lookalike
from ngcflow.workload.workload import Workload
from ngcflow.workload.workload_fields import LONE_NUMBER


def check_workload(workload: Workload, site: Site, findings: Findings, *, allow_floating: bool) -> None:
    if isinstance(workload.image, ImageRef):
        _check_reference(workload.image, site, findings, allow_floating=allow_floating)
    if not workload.entrypoint and workload.command is None:
        message = "entrypoint: false leaves nothing to run without a command."
        findings.error("entrypoint", message, "Add a command.", needs="command")
    if workload.output and paths.INDEX in workload.output.variables and not _has_copies(workload, findings):
        findings.error("output", "output has {index}, but there is no array.", "Remove it.", needs="array")
    _note_lone_number(workload, findings)
    _check_mounts(workload, findings)
    _check_variables(workload, findings)
    _check_texts(workload, findings)
    _check_ports(workload, findings)


def _has_copies(workload: Workload, findings: Findings) -> bool:
    return bool(workload.array) or findings.is_unread("sweep")


def _check_reference(image: ImageRef, site: Site, findings: Findings, *, allow_floating: bool) -> None:
    try:
        policy.require_fixed(image, allow_floating=allow_floating, site=site.name, mirrors=site.mirrors)
    except RefusedTag as error:
        problem = error.problems[0]
        findings.refusal("image", problem.message, problem.remedy, RefusedTag)
    mix_up = policy.hub_mix_up(image)
    if mix_up:
        findings.note("image", mix_up.message, mix_up.remedy)


def _note_lone_number(workload: Workload, findings: Findings) -> None:
    array = workload.array
    if not array or workload.sweep or ("array", LONE_NUMBER) not in findings.origins:
        return
    if array.size == 1 and array.first > 1:
        message = f"array: {array.first} runs a single copy, which has that number."
        findings.note(
            "array", message, f"Write 1-{array.first} for that many copies, or {array} to silence this note."
        )


def _check_mounts(workload: Workload, findings: Findings) -> None:
    used_by = {target: field for target, field in paths.FOLDER_FIELDS.items() if getattr(workload, field)}
    for mount in workload.mounts:
        target = str(mount.target)
        if target in used_by:
            message = f"two things are mounted at {target}: it is already used by {used_by[target]}."
            findings.error("mounts", message, "Give one of them another target.", item=mount)
        used_by[target] = "mounts"
        if mount.target.parts[0] == paths.Variable("HOME") and "/." in target:
            message = f"{target} is under the host's home, which is not $HOME in the container."
            findings.note("mounts", message, "To keep caches and settings, use the field home.", item=mount)


def _check_variables(workload: Workload, findings: Findings) -> None:
    secrets = set(workload.secrets)
    for name in workload.pass_env:
        if name in workload.env:
            findings.error("pass_env", f"{name} is in both env and pass_env.", "Keep one.", item=name)
        elif name in secrets:
            findings.error("pass_env", f"{name} is in both secrets and pass_env.", "Keep one.", item=name)
    for name in workload.secrets:
        if name in workload.env:
            findings.error("secrets", f"{name} is in both env and secrets.", "Keep one.", item=name)


def _check_texts(workload: Workload, findings: Findings) -> None:
    if isinstance(workload.command, str):
        _check_text("command", workload.command, findings, is_bash=True)
    elif workload.command:
        for word in workload.command:
            _check_text("command", word, findings)
    for name, value in workload.env.items():
        _check_text(f"env.{name}", value, findings)
    for field in ("code", "output", "home", "workdir"):
        _check_text(field, str(getattr(workload, field)), findings)
    for mount in workload.mounts:
        _check_text("mounts", f"{mount.source}:{mount.target}", findings)


def _check_text(field: str, text: str, findings: Findings, *, is_bash: bool = False) -> None:
    # Any character may be meant, so this is only a note, and the text stays as it is.
    lookalike = find_lookalike(text, is_bash=is_bash)
    if lookalike:
        message = f"{field} holds {lookalike.name}, which is passed on as it is."
        findings.note(field, message, f"Was it pasted? {lookalike.remedy}")
    if len(f"{field}={text}".encode(errors="replace")) >= LONGEST_ARGUMENT:
        message = f"{field} is over 128 KiB, which Linux refuses to pass to a program."
        findings.error(field, message, "Put it in a file under code.")


def _check_ports(workload: Workload, findings: Findings) -> None:
    ports = sorted(workload.ports, key=lambda port: (port.host, port.address or ""))
    for first, second in pairwise(ports):
        if first.host == second.host and first.address == second.address:
            message = f"the host's port {first.host} is used twice."
            findings.error("ports", message, "Change one.", item=second)
