"""Which image a launch starts, following an earlier pull."""

from __future__ import annotations

import posixpath
import re
import shlex

from ngcflow.errors import InvalidImage, RefusedTag, fault
from ngcflow.images import policy
from ngcflow.images.parse import parse
from ngcflow.images.reference import DOCKER_HUB
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.pulls import BUILT
from ngcflow.importer.shell.gaps import known
from ngcflow.workload.image_field import IMAGE_FILES, READERS_OF_FILE

_PLACEHOLDER_TAG = re.compile(r"(?i)(?<![a-z])(?:xx|yy|x\.y)(?![a-z])|:(?:tag|version)$|__[a-z_]+__")
_APPTAINER_SCHEME = re.compile(r"[a-z-]+://|(?:docker|oci)-(?:daemon|archive):")
_ENROOT_ENGINE_SCHEME = re.compile("^(?:dockerd|podman)://")
_ENDS_LIKE_A_REFERENCE = re.compile(r"[:#][^/]*$")
_USER_BEFORE_REGISTRY = re.compile(r"^[^/@]*@(?=[^/#@]+[/#])")
_NGC_REPOSITORY = re.compile(r"nvcr\.io(/[a-z0-9]+([._-][a-z0-9]+)*)+")


def from_engine(draft: WorkloadDraft, written: str) -> None:
    source = draft.launch.image_sources.get(written.removesuffix(":latest"), written)
    if source == BUILT:
        remedy = "For a cluster, push it to a registry, and name it there with a fixed tag."
        draft.note(f"the text builds the image {written} itself.", remedy, "image")
        source = written
    elif not known(source):
        source = written
    elif source != written:
        draft.note(f"{written} is the text's own tag for {source}, which image names instead.", field="image")
    _from_registry(draft, source)


def from_apptainer(draft: WorkloadDraft, written: str) -> None:
    if written.startswith("instance://"):
        raise fault(
            "this joins an instance that already runs.", "Include the instance start that names its image."
        )
    scheme = _APPTAINER_SCHEME.match(written)
    if not scheme:
        _from_file(draft, written, ".sif")
    elif scheme[0] == "docker://":
        _from_registry(draft, written)
    else:
        name = re.sub(r"[:@]", "_", posixpath.basename(written[scheme.end() :]))
        file = name.removesuffix(".sif") + ".sif"
        draft.note(
            f"ngcflow does not pull from {scheme[0]}, so image names a file.",
            f"Make it:  apptainer pull {file} {draft.quoted(written)}",
            "image",
        )
        draft.fields["image"] = draft.host_path(file)


def from_pyxis(draft: WorkloadDraft, written: str) -> None:
    if _is_a_file_for_pyxis(draft, written):
        _from_file(draft, written, ".sqsh")
    else:
        _from_registry(draft, _ENROOT_ENGINE_SCHEME.sub("", written))


def _is_a_file_for_pyxis(draft: WorkloadDraft, written: str) -> bool:
    if written.startswith(("/", ".", "~")) or _is_read_by("pyxis", written):
        return True
    if draft.host_path(written) in draft.launch.image_sources:
        return True
    starts_with_a_gap = not known(written[:1])
    return starts_with_a_gap and "/" in written and not _ENDS_LIKE_A_REFERENCE.search(written)


def _is_read_by(runtime: str, path: str) -> bool:
    _, dot, extension = path.rpartition(".")
    return bool(dot) and runtime in READERS_OF_FILE.get(dot + extension, ())


def _from_file(draft: WorkloadDraft, written: str, suffix: str) -> None:
    path = draft.host_path(written)
    sources = draft.launch.image_sources
    name = posixpath.basename(path)
    sources_by_name = {posixpath.basename(file): source for file, source in sources.items()}
    if path in sources:
        _from_registry(draft, sources[path] or sources_by_name[name])
    elif "." in name and sources_by_name.get(name):
        draft.note(f"{written} is taken to be the file of that name that the text pulls.", field="image")
        _from_registry(draft, sources_by_name[name])
    elif _is_read_by(draft.launch.runtime, path) or not known(path[-1]):
        draft.fields["image"] = path
    else:
        _from_file_to_be_made(draft, written, suffix)


def _from_file_to_be_made(draft: WorkloadDraft, written: str, suffix: str) -> None:
    path = draft.host_path(written)
    draft.fields["image"] = path + suffix
    draft.remarks["image"] = f"to be made from the same path without {suffix}"
    old = written.rstrip("/")
    if known(old):
        old = shlex.quote(old)
    # Both tools know an image by its content. Only a sandbox, which is a folder, must be converted.
    if suffix == ".sqsh" or path.lower().endswith(IMAGE_FILES):
        remedy = f"Make it:  ln -sr {old} {old}{suffix}"
    else:
        remedy = f"Make it:  apptainer build {old}{suffix} {old}"
    draft.note(
        f"a workload's image file must end in {suffix}, so image names one that does.", remedy, "image"
    )


def _from_registry(draft: WorkloadDraft, written: str) -> None:
    reference = _USER_BEFORE_REGISTRY.sub("", written.removeprefix("docker://"))
    reference = reference.replace("#", "/", 1)
    draft.fields["image"] = reference
    if _PLACEHOLDER_TAG.search(reference) or not known(reference):
        _note_unfinished(draft, reference)
        return
    try:
        image = parse(reference)
    except InvalidImage as error:
        reason = error.problems[0].message
        raise fault(
            f"{draft.quoted(reference)} is in the image's place, but is not an image: {draft.quoted(reason)}",
            "Look for a stray word, or a flag without its value, before the image.",
        ) from None
    if image.registry != DOCKER_HUB:
        draft.fields["image"] = str(image)
    try:
        policy.require_fixed(image)
    except RefusedTag as error:
        draft.note(error.problems[0].message, error.problems[0].remedy, "image")
        return
    mix_up = policy.hub_mix_up(image)
    if mix_up:
        draft.note(mix_up.message, mix_up.remedy, "image")


def _note_unfinished(draft: WorkloadDraft, reference: str) -> None:
    repository = reference.partition(":")[0]
    if _NGC_REPOSITORY.fullmatch(repository):
        remedy = f"Find the newest:  {policy.resolve_command(parse(repository), None)}"
        draft.note(f"the tag of {reference} is still to be chosen.", remedy, "image")
    elif known(reference):
        draft.note(f"{reference} looks like a placeholder.", "Write the real image.", "image")
