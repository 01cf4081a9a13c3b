"""Finding the newest release of the same variant as a tag."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ngcflow.catalog.repository import Repository
from ngcflow.catalog.resolver import Resolver
from ngcflow.images.fit import PASSING
from ngcflow.images.hardware import Hardware
from ngcflow.images.reference import ImageRef
from ngcflow.images.tags import Tag, classify
from ngcflow.pinning.ranges import VersionLimit, parse_limit


class NewestImage(NamedTuple):
    """Both fields are None if the image is up to date."""

    image: ImageRef | None = None
    why_none: str | None = None
    """Why no newer tag will do, although there may be one."""


class _Rank(NamedTuple):
    tag: Tag
    releases: list[Tag]
    """All the releases of its variant, the newest first."""
    newer_count: int


class TagOrder:
    """A repository's tags, and the place among them of each one that is in use."""

    def __init__(self, repository: Repository, in_use: set[str]) -> None:
        self._repository = repository
        listed = repository.classified()[1]
        self.listed_names = {tag.name for tag in listed}
        self._ranks: dict[str, _Rank] = {}
        # Tags that the registry lacks are given a place, but have no say in that of the others.
        if not in_use <= self.listed_names:
            self._rank(classify(repository.original.repository, in_use | self.listed_names))
        self._rank(listed)

    def _rank(self, newest_first: list[Tag]) -> None:
        by_variant: dict[str | None, list[Tag]] = defaultdict(list)
        for tag in newest_first:
            releases = by_variant[tag.variant]
            self._ranks[tag.name] = _Rank(tag, releases, len(releases))
            if tag.kind == "release" and tag.name in self.listed_names:
                releases.append(tag)

    def newest(
        self, image: ImageRef, hardware: Hardware, limit: VersionLimit, ranges: list[str]
    ) -> NewestImage:
        """`ranges` are those that the policy has for the image."""
        rank = self._ranks[image.tag or ""]
        if rank.tag.version is None:
            return NewestImage(why_none=f"the tags of {image.name} have no order")
        newer = rank.releases[: rank.newer_count]
        if rank.tag.kind == "alias":  # It already follows its own patches.
            series = rank.tag.version.release
            newer = [tag for tag in newer if tag.version and tag.version.release[: len(series)] != series]
        newer = _within(limit, rank.tag, newer)
        if not newer:
            return NewestImage()
        newest_name = newer[0].name
        for text in ranges:
            newer = _within(parse_limit(text), rank.tag, newer)
            if not newer:
                return NewestImage(why_none=f'the policy holds it to "{text}"; the newest is {newest_name}')
        if any(hardware):
            return self._newest_that_fits(image, newer, hardware)
        return self._with_tag(image, newer[0].name)

    def _newest_that_fits(self, image: ImageRef, newer: list[Tag], hardware: Hardware) -> NewestImage:
        outcome = Resolver(self._repository, hardware).newest(newer, PASSING)
        if outcome.unread and not self._repository.uses_old_answers:
            raise outcome.unread
        if outcome.chosen is None:
            tag, fit = list(outcome.passed_over.items())[-1]
            reason = f"no newer tag is known to run on this site. {tag}: {fit.reason.rstrip('.')}"
            return NewestImage(why_none=reason)
        return self._with_tag(image, outcome.chosen)

    def _with_tag(self, image: ImageRef, tag: str) -> NewestImage:
        digest = None
        if image.digest:
            digest = self._repository.digest(tag)
        return NewestImage(replace(image, tag=tag, digest=digest))


def _within(limit: VersionLimit, old: Tag, newer: list[Tag]) -> list[Tag]:
    assert old.version
    return [tag for tag in newer if tag.version and limit.allows(old.version, tag.version)]
