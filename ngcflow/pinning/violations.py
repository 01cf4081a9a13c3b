"""The rules that the text of a file decides, without a registry."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ngcflow.errors import RefusedTag
from ngcflow.images.policy import lacks_latest, require_fixed
from ngcflow.images.reference import ImageRef
from ngcflow.pinning.rules import Violation
from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.scanner import ImageMatch
from ngcflow.pinning.scan.status import in_dockers_spelling
from ngcflow.pinning.spelling import spelling_violations, split_spelling
from ngcflow.pinning.unpublished import unpublished

_MAJOR_OR_MINOR_VERSION = r"\d+(\.\d+)?"
_MONTH = r"\d\d\.\d\d"
_CHANNEL = r"(\D*[-.])?(stable|edge|develop|nightly|latest)([-.]\D*)?"


def violations_of(doc: Document, match: ImageMatch) -> Iterator[Violation]:
    if match.status == "invalid":
        message = f"{in_dockers_spelling(match.word)} is not an image reference: {match.error}"
        yield Violation("invalid", message, "Write REGISTRY/NAME:TAG", is_in_tag=True)
    if match.status in ("dynamic", "placeholder") and not _is_never_pulled(match):
        message = f"{in_dockers_spelling(match.word)} cannot be resolved from the files."
        remedy = "Give it a value or a default that has a digest, or add:  # ngcflow: ignore[dynamic]"
        yield Violation("dynamic", message, remedy, is_in_tag=True)
    image = match.image
    if image is None:
        return
    pin_command = "ngcflow pin"
    if split_spelling(doc, match) is None:
        pin_command += " --split"
    try:
        require_fixed(image, mirrors=doc.mirrors)
    except RefusedTag as refusal:
        yield _not_fixed(match.status, doc.mirrors.original(image), refusal, pin_command)
    if match.status == "tagged":
        yield from _violations_of_tag(doc, match, image, pin_command)
    if match.conflicting_tag and match.conflicting_tag != image.tag:
        message = f'{image} has its tag in its name, and a key beside it says "{match.conflicting_tag}".'
        remedy = "Take the tag out of the name, and keep the right one in its key."
        yield Violation("conflicting-tags", message, remedy)
    yield from spelling_violations(doc, match, image)


def _is_never_pulled(match: ImageMatch) -> bool:
    """Whether it is only a pattern, or a repository whose tags are listed."""
    return all(occurrence.usage.role in ("matched", "listed") for occurrence in match.occurrences)


def _not_fixed(rule: str, image: ImageRef, refusal: RefusedTag, pin_command: str) -> Violation:
    problem = refusal.problems[0]
    pin_remedy = ""
    if image.tag and not (image.tag == "latest" and lacks_latest(image)):
        pin_remedy = f"Or pin its digest:  {pin_command}"
    return Violation(
        rule,
        message=problem.message.removeprefix("image "),
        remedy=problem.remedy.splitlines()[0],  # The other lines are about launching.
        is_in_tag=True,
        pin_remedy=pin_remedy,
    )


def _violations_of_tag(
    doc: Document, match: ImageMatch, image: ImageRef, pin_command: str
) -> Iterator[Violation]:
    yield Violation("no-digest", f"{image} has no digest.", f"Add it with:  {pin_command}", is_in_tag=True)
    missing = unpublished(match, doc.mirrors)
    if missing:
        message = f"{image.name} had no tag {image.tag} on {missing.as_of}, by the built-in snapshot."
        remedy = f"The nearest is {missing.nearest}. See them all with:  ngcflow tags {image.name}"
        yield Violation("unknown-tag", message, remedy, is_in_tag=True)
    if _tag_moves(doc.mirrors.original(image)):
        message = f'the tag "{image.tag}" of {image.name} moves to newer images.'
        remedy = f"Use a full version from `ngcflow tags {image.name}`, or:  {pin_command}"
        yield Violation("moving-tag", message, remedy, is_in_tag=True)


def _tag_moves(image: ImageRef) -> bool:
    tag = image.tag or ""
    if image.repository.startswith("nim/") and re.fullmatch(_MAJOR_OR_MINOR_VERSION, tag):
        return True
    if image.repository == "nvidia/nemo" and re.fullmatch(_MONTH, tag):
        return True
    return bool(re.fullmatch(_CHANNEL, tag))
