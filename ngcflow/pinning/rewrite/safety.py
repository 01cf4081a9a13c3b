"""What a digest, or a new tag, would break."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ngcflow.pinning.rewrite.edits import Edits, Obstacle
from ngcflow.pinning.scan.contexts import is_commented
from ngcflow.pinning.scan.keys import lead_of
from ngcflow.pinning.scan.scanner import Found
from ngcflow.pinning.scan.usage import usage_of
from ngcflow.pinning.sightings import ScannedFile

_BY_ROLE = {
    "target": "it is built or pushed here, and a digest cannot be a target",
    "matched": "it is also a key, a pattern or a local image's name, which a digest would not match",
    "derived": "other text is made from it",
}


def spelling_for(scanned: ScannedFile, found: Found, roles: set[str], *, split: bool) -> str:
    """How its consumers take a digest. `roles` are those of the same reference anywhere in the file."""
    for role, reason in _BY_ROLE.items():
        if role in roles:
            raise Obstacle(reason)
    if found.rival_tag:
        raise Obstacle("a key beside it has another tag")
    if found.split:
        return _for_split(scanned, found, split)
    usages = [one.usage for one in found.occurrences]
    runtimes = {usage.runtime for usage in usages if usage.role == "pulled" and usage.runtime}
    if "#" in found.word.text:
        runtimes.add("enroot")
    if not runtimes and found.occurrences[0].lead.key != "uses":
        runtimes = {usage.runtime for usage in usages if usage.runtime}
    if "shifter" in runtimes:
        raise Obstacle("Shifter looks an image up by its tag")
    if "enroot" in runtimes and len(runtimes) > 1:
        raise Obstacle("Enroot and another runtime both get it, and they share no spelling of a digest")
    is_workload = scanned.doc.kind == "yaml" and scanned.doc.before(found.occurrences[0].lead.key_at) == ""
    if (
        not runtimes
        and not is_workload
        and scanned.doc.has(r"(?i:[^#\n]*(?:enroot|--container-image|singularity |apptainer ))")
    ):
        raise Obstacle("it is not clear which runtime gets it, and each spells a digest in its own way")
    return next((name for name in ("enroot", "apptainer") if name in runtimes), "docker")


def _for_split(scanned: ScannedFile, found: Found, split: bool) -> str:
    assert found.split
    tag, name = found.split.tag, found.split.name
    if tag and name and (tag.key, name.key) == ("version", "image") and scanned.doc.kind == "yaml":
        return "operator"
    if not split and not (tag and tag.key == "newTag"):
        raise Obstacle("its keys are joined elsewhere, perhaps with more after the tag; if not, pass --split")
    return "docker"


def shared_variables(scanned: ScannedFile, wanted: Mapping[int, Edits]) -> dict[int, str]:
    """The references whose edit would also reach something that does not want it, each with the reason."""
    doc, variables = scanned.doc, scanned.scanner.variables
    reached: dict[object, set[int]] = {}
    for index, edits in wanted.items():
        # Uses of the whole reference were judged by their roles.
        whole = {one.at for one in scanned.found[index].occurrences}
        for edit, steps in edits.items():
            reached.setdefault(edit, set()).update(whole, (step.use for step in steps))

    def is_harmless(at: int) -> bool:
        lead = lead_of(doc, at)
        return is_commented(doc, at) or (lead is not None and usage_of(doc, lead, at).role == "shown")

    blocked = {}
    for index, edits in wanted.items():
        for edit, steps in edits.items():
            for assignment in {step.assignment for step in steps}:
                if assignment.name.startswith("&"):
                    blocked[index] = f"the anchor {assignment.name} may also be used for something else"
                others = (use.at for use in variables.uses(assignment.name) if use.at not in reached[edit])
                seeing = (at for at in others if variables.assignment(assignment.name, at) == assignment)
                if any(not is_harmless(at) and not re.match(r"\$\{\w+:?=", doc.after(at)) for at in seeing):
                    blocked[index] = f"the variable {assignment.name} is also used for something else"
    return blocked
