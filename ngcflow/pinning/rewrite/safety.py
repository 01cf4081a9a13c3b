"""What a digest, or a new tag, would break."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ngcflow.pinning.rewrite.edits import Edits, Obstacle
from ngcflow.pinning.scan.contexts import is_commented
from ngcflow.pinning.scan.keys import lead_of
from ngcflow.pinning.scan.scanner import Found
from ngcflow.pinning.scan.usage import Usage, usage_of
from ngcflow.pinning.sightings import ScannedFile

_BY_ROLE = {
    "target": "it is built or pushed here, and a digest cannot be a target",
    "matched": "it is also a key, a pattern or a local image's name, which a digest would not match",
    "derived": "other text is made from it",
}
_OTHER_RUNTIMES = r"(?i:[^#\n]*(?:enroot|pyxis|--container-image|singularity |apptainer ))"
_WORKFLOWS = r"\.(?:nf|wdl|cwl)$|nextflow\.config$"


def spelling_for(scanned: ScannedFile, found: Found, roles: set[str], *, split: bool) -> str:
    """How its consumers take a digest. `roles` are those of the same reference anywhere in the file."""
    usages = [*(one.usage for one in found.occurrences), *_possible_usages(scanned, found)]
    for role, reason in _BY_ROLE.items():
        if role in roles or any(usage.role == role for usage in usages):
            raise Obstacle(reason)
    if found.rival_tag:
        raise Obstacle("a key beside it has another tag")
    require_no_file_named_after(scanned, found)
    if found.split:
        return _for_split(scanned, found, split)
    runtimes = _runtimes(scanned, found, usages)
    if "shifter" in runtimes:
        raise Obstacle("Shifter looks an image up by its tag")
    if "enroot" in runtimes and len(runtimes) > 1:
        raise Obstacle("Enroot and another runtime both get it, and they share no spelling of a digest")
    doc = scanned.doc
    is_workload = doc.kind == "yaml" and doc.before(found.occurrences[0].lead.key_at) == ""
    if not runtimes and not is_workload and doc.has(_OTHER_RUNTIMES):
        raise Obstacle("it is not clear which runtime gets it, and each spells a digest in its own way")
    return next((name for name in ("enroot", "apptainer") if name in runtimes), "docker")


def _possible_usages(scanned: ScannedFile, found: Found) -> Iterator[Usage]:
    """Those of its variable after an assignment that may not run, as in the other branch of an `if`."""
    doc, variables = scanned.doc, scanned.scanner.variables
    first = found.occurrences[0]
    for name in first.lead.names:
        for use in variables.uses(name):
            later = variables.assignment(name, use.at)
            if later is None or later.is_key or later.at < first.word.end or is_commented(doc, use.at):
                continue
            is_conditional = doc.kind == "make" or re.match(
                r"\s|.*(?:&&|\|\||then |else )", doc.before(later.at)
            )
            if is_conditional and (lead := lead_of(doc, use.at)):
                yield usage_of(doc, lead, use.at)


def _runtimes(scanned: ScannedFile, found: Found, usages: list[Usage]) -> set[str]:
    runtimes: set[str] = {usage.runtime for usage in usages if usage.role == "pulled" and usage.runtime}
    if "#" in found.word.text:
        runtimes.add("enroot")
    if runtimes or found.occurrences[0].lead.key == "uses":
        return runtimes
    # Whoever runs a scientific workflow picks its runtime, and Apptainer's spelling also suits Docker.
    if re.search(_WORKFLOWS, scanned.doc.path) or any(usage.scheme == "docker://" for usage in usages):
        return {"apptainer"}
    return {usage.runtime for usage in usages if usage.runtime}


def require_no_file_named_after(scanned: ScannedFile, found: Found) -> None:
    """`apptainer pull` writes pytorch_25.06-py3.sif unless it is told otherwise, and Enroot does the like."""
    assert found.image
    if any(one.usage.names_a_file for one in found.occurrences):
        name = re.escape(found.image.repository.rpartition("/")[2])
        if re.search(rf"{name}[_+]\S{{1,128}}\.(?:sif|sqsh)", scanned.doc.text):
            raise Obstacle(
                "the file that it is saved to is named after its tag; name the file in the command"
            )


def _for_split(scanned: ScannedFile, found: Found, split: bool) -> str:
    assert found.split
    tag, name = found.split.tag, found.split.name
    if tag and name and (tag.key, name.key) == ("version", "image") and scanned.doc.kind == "yaml":
        return "operator"
    if scanned.doc.kind == "definition":
        return "apptainer"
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
