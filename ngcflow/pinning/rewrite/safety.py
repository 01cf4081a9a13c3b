"""What a digest, or a new tag, would break."""

from __future__ import annotations

import re
from functools import cached_property

from ngcflow.pinning.rewrite.edits import Obstacle
from ngcflow.pinning.scan.consumers import usage_of
from ngcflow.pinning.scan.contexts import is_commented
from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.keys import prefix_of
from ngcflow.pinning.scan.scanner import ImageMatch
from ngcflow.pinning.scan.tag_comments import short_name
from ngcflow.pinning.scan.usage import Usage
from ngcflow.pinning.scan.workflows import workflow_language
from ngcflow.pinning.scanned import ScannedFile
from ngcflow.pinning.spelling import split_spelling

_OBSTACLE_BY_ROLE = {
    "target": "it is built or pushed here, and a digest cannot be a target",
    "matched": "it is also a key, a pattern or a local image's name, which a digest would not match",
    "derived": "other text is made from it",
}
_NAMES_ANOTHER_RUNTIME = r"(?i:[^#\n]*(?:enroot|pyxis|--container-image|singularity |apptainer ))"
_INDENT_OR_CONDITION = r"\s|.*(?:&&|\|\||then |else )"
_IMAGE_FILE_SUFFIX = r"(?<=\S)\.(?:sif|sqsh)"


class SafetyChecks:
    """What is learnt of the file as a whole is kept, as it may hold thousands of references."""

    def __init__(self, scanned: ScannedFile) -> None:
        self._doc = scanned.doc
        self._variables = scanned.scanner.variables
        self._matches = scanned.matches
        self._conditional_usages: dict[str, dict[Usage, int]] = {}

    def spelling_of_digest(self, match: ImageMatch, *, split: bool) -> str:
        """The spelling that all its consumers accept. Raises Obstacle if it cannot have a digest."""
        usages = [occurrence.usage for occurrence in match.occurrences]
        usages += self._possible_usages(match)
        self._require_no_use_needs_the_tag(match, usages)
        self._require_tag_in_one_place(match)
        if match.split:
            return _spelling_for_split_keys(self._doc, match, split)
        return _spelling_for_runtimes(self._doc, match, usages)

    def require_replaceable_tag(self, match: ImageMatch) -> None:
        """Raises Obstacle unless another tag can take the place of its own."""
        if match.word.text not in self._not_only_matched:
            raise Obstacle("it is a key or a pattern, and nothing here pulls it")
        self._require_tag_in_one_place(match)

    def _require_no_use_needs_the_tag(self, match: ImageMatch, usages: list[Usage]) -> None:
        roles = {usage.role for usage in usages} | self._roles_in_file.get(match.word.text, set())
        for role, reason in _OBSTACLE_BY_ROLE.items():
            if role in roles:
                raise Obstacle(reason)
        for occurrence in match.occurrences:
            for name in occurrence.prefix.variables:
                if self._variables.has_unseen_uses(name):
                    raise Obstacle(f"the variable {name} is named too often to see what is done with it")

    @cached_property
    def _roles_in_file(self) -> dict[str, set[str]]:
        """For the text of each reference, all that is done with it anywhere in the file."""
        roles: dict[str, set[str]] = {}
        for match in self._matches:
            if match.context not in ("comments", "data"):
                own_roles = {occurrence.usage.role for occurrence in match.occurrences}
                roles.setdefault(match.word.text, set()).update(own_roles)
        return roles

    @cached_property
    def _not_only_matched(self) -> set[str]:
        return {match.word.text for match in self._matches if match.occurrences[0].usage.role != "matched"}

    def _possible_usages(self, match: ImageMatch) -> list[Usage]:
        """Those of its variable after a later assignment that may not run, as in a branch of an `if`."""
        first = match.occurrences[0]
        usages = []
        for name in first.prefix.variables:
            if name not in self._conditional_usages:
                self._conditional_usages[name] = self._usages_after_conditions(name)
            for usage, assigned_at in self._conditional_usages[name].items():
                if assigned_at >= first.word.end:
                    usages.append(usage)
        return usages

    def _usages_after_conditions(self, name: str) -> dict[Usage, int]:
        """Each usage that follows a conditional assignment, with the place of the last such assignment."""
        doc = self._doc
        usages: dict[Usage, int] = {}
        for assignment, uses in self._variables.uses(name).items():
            is_conditional = doc.kind == "make" or re.match(_INDENT_OR_CONDITION, doc.before(assignment.at))
            if assignment.is_key or not is_conditional:
                continue
            for use in uses:
                prefix = prefix_of(doc, use.at)
                if prefix and not is_commented(doc, use.at):
                    usage = usage_of(doc, prefix, use.at)
                    usages[usage] = max(assignment.at, usages.get(usage, 0))
        return usages

    def _require_tag_in_one_place(self, match: ImageMatch) -> None:
        assert match.image
        if match.obstacle:
            raise Obstacle(match.obstacle)
        if match.conflicting_tag:
            raise Obstacle("a key beside it has another tag")
        # `apptainer pull` writes pytorch_25.06-py3.sif unless it is told otherwise, and Enroot does the like.
        if any(occurrence.usage.names_a_file for occurrence in match.occurrences):
            name = short_name(match.image)
            if f"{name}_" in self._image_files or f"{name}+" in self._image_files:
                raise Obstacle(
                    "the file that it is saved to is named after its tag; name the file in the command"
                )

    @cached_property
    def _image_files(self) -> str:
        """The names of the Apptainer and Enroot image files that the file mentions, with spaces between."""
        names = set()
        for suffix in re.finditer(_IMAGE_FILE_SUFFIX, self._doc.text):
            words = self._doc.preceding(suffix.start(), 400).rsplit(maxsplit=1)
            names.add(words[-1])
        return " ".join(names)


def _spelling_for_split_keys(doc: Document, match: ImageMatch, split: bool) -> str:
    spelling = split_spelling(doc, match)
    if spelling:
        return spelling
    if not split:
        raise Obstacle("its keys are joined elsewhere, perhaps with more after the tag; if not, pass --split")
    return "docker"


def _spelling_for_runtimes(doc: Document, match: ImageMatch, usages: list[Usage]) -> str:
    runtimes = _runtimes_of(doc, match, usages)
    if "shifter" in runtimes:
        raise Obstacle("Shifter looks an image up by its tag")
    if "enroot" in runtimes:
        if len(runtimes) > 1:
            raise Obstacle("both Enroot and another runtime use it, and they spell a digest differently")
        return "enroot"
    if "apptainer" in runtimes:
        return "apptainer"
    is_workload = doc.kind == "yaml" and doc.before(match.occurrences[0].prefix.key_at) == ""
    if not runtimes and not is_workload and doc.has_line(_NAMES_ANOTHER_RUNTIME):
        raise Obstacle("it is not clear which runtime gets it, and each spells a digest in its own way")
    return "docker"


def _runtimes_of(doc: Document, match: ImageMatch, usages: list[Usage]) -> set[str]:
    with_runtime = [usage for usage in usages if usage.runtime]
    runtimes: set[str] = {usage.runtime for usage in with_runtime if usage.role in ("pulled", "shown")}
    if "#" in match.word.text:
        runtimes.add("enroot")
    if runtimes or match.occurrences[0].prefix.key == "uses":
        return runtimes
    # Whoever runs a scientific workflow picks its runtime, and Apptainer's spelling also suits Docker.
    is_workflow = workflow_language(doc) or doc.path.endswith(".cwl")
    if is_workflow or any(usage.scheme == "docker://" for usage in usages):
        return {"apptainer"}
    return {usage.runtime for usage in with_runtime}
