"""Which of a repository's tags a request is about."""

from __future__ import annotations

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from ngcflow.errors import Inconclusive, NotFound, Problem, fault
from ngcflow.images.cuda import number
from ngcflow.images.tags import Tag, classify, usual_variant, variants_of

_BARE_VERSION = r"v?(\d+(?:\.\d+)*)(?:\.[*x])*"
_SPACE_BETWEEN_LIMITS = r"(?<=\d) +(?=[<>!=])"
_MOST_SHOWN = 8


def parse_range(text: str | None) -> SpecifierSet:
    """Read a range such as `>=24.06,<25`, or a bare `24.06` for that version and its patches."""
    text = (text or "").strip()
    specifiers = re.sub(_SPACE_BETWEEN_LIMITS, ",", text)
    bare = re.fullmatch(_BARE_VERSION, text)
    if bare:
        specifiers = f"=={bare[1]}.*"
    try:
        return SpecifierSet(specifiers)
    except InvalidSpecifier:
        remedy = "Write 24.06, or in quotes '>=24.06,<25'."
        raise fault(f'"{text}" is not a range of versions.', remedy) from None


def matching(tags: list[Tag], versions: SpecifierSet, variant: str | None) -> list[Tag]:
    """The tags within a range of versions, and of a variant, which may hold `*`."""
    if variant is not None:
        pattern = variant.lstrip("-")
        tags = [tag for tag in tags if tag.variant is not None and fnmatchcase(tag.variant, pattern)]
    if versions:
        tags = [tag for tag in tags if tag.version and versions.contains(tag.version, prereleases=True)]
    return tags


def candidates(name: str, tags: list[Tag], versions: SpecifierSet, variant: str | None) -> list[Tag]:
    """The releases of one variant, newest first. If there is none, the error says why."""
    releases = _releases(name, tags)
    if variant is None:
        variant = _default_variant(name, tags, versions)
    variant = variant.lstrip("-")

    of_variant = matching(releases, SpecifierSet(), variant)
    if not of_variant:
        variants = variants_of(tags)
        near = get_close_matches(variant, variants, n=_MOST_SHOWN, cutoff=0.3) or variants
        raise NotFound(Problem(f'{name} has no variant "{variant}".', f"The nearest are: {_listed(near)}"))

    found = matching(of_variant, versions, None)
    if not found:
        remedy = f"That variant runs from {of_variant[-1].name} to {of_variant[0].name}. {_see_all(name)}"
        others = variants_of(matching(releases, versions, None))
        if others:
            remedy += f"\nOther variants have such a release. Choose one with --variant: {_listed(others)}"
        raise NotFound(Problem(f'{name} has no release {versions} of the variant "{variant}".', remedy))
    # Among the variants that a pattern matches, cuda12.8 comes before cuda11.8.
    return sorted(found, key=lambda tag: (tag.version, number(tag.variant or "")), reverse=True)


def variant_like(name: str, tag: str, tags: list[Tag]) -> str | None:
    """The variant of a tag that was given. A mistyped tag must not lead to a line that ended years ago."""
    variant = classify("", [tag])[0].variant
    if variant in (None, usual_variant(tags)) or any(known.name == tag for known in tags):
        return variant
    raise NotFound(Problem(f"{name} has no tag {tag}.", f"The nearest are: {', '.join(nearest(tag, tags))}"))


def nearest(wanted: str, tags: list[Tag]) -> list[str]:
    """The real tags that a mistyped one may stand for. For a month that was skipped, its neighbours."""
    (typed,) = classify("", [wanted])
    if typed.version:
        same_version = [tag.name for tag in tags if tag.version == typed.version]
        if same_version:
            return get_close_matches(wanted, same_version, n=3, cutoff=0)
        neighbours = _neighbours(typed.version, typed.variant, tags)
        if neighbours:
            return neighbours
    names = [tag.name for tag in tags if tag.kind != "signature"]
    similar = get_close_matches(wanted, names, n=3, cutoff=0.5)
    if similar:
        return similar
    usual = usual_variant(tags)
    return [tag.name for tag in tags if tag.kind == "release" and tag.variant == usual][:3]


def _neighbours(version: Version, variant: str | None, tags: list[Tag]) -> list[str]:
    """The next newer and the next older tag of a variant."""
    same_variant = [tag for tag in tags if tag.variant == variant]
    newer = [tag.name for tag in same_variant if tag.version and tag.version > version]
    older = [tag.name for tag in same_variant if tag.version and tag.version < version]
    return newer[-1:] + older[:1]


def _releases(name: str, tags: list[Tag]) -> list[Tag]:
    if not tags:
        raise NotFound(Problem(f"{name} has no tags.", "It may be announced, but not yet published."))
    releases = [tag for tag in tags if tag.kind == "release"]
    if releases:
        return releases
    if any(tag.kind == "unordered" for tag in tags):
        message = f"the tags of {name} have no order, so none is the newest."
        raise Inconclusive(Problem(message, _see_all(name)))
    raise NotFound(Problem(f"{name} has no release: only candidates, or tags that move.", _see_all(name)))


def _default_variant(name: str, tags: list[Tag], versions: SpecifierSet) -> str:
    variant = usual_variant(tags)
    if variant is not None:
        return variant
    choices = variants_of(matching(tags, versions, None)) or variants_of(tags)
    remedy = f"Choose one with --variant, which may hold *: {_listed(choices)}"
    raise fault(f"{name} has several variants, and none is the default.", remedy)


def _see_all(name: str) -> str:
    return f"See them all with:  ngcflow tags {name}"


def _listed(variants: list[str]) -> str:
    shown = [variant or "''" for variant in variants[:_MOST_SHOWN]]
    if len(variants) > _MOST_SHOWN:
        shown.append("...")
    return ", ".join(shown)
