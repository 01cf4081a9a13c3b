"""Moving tags, and their digests, to the newest release of the same variant."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from packaging.specifiers import SpecifierSet

from ngcflow.catalog import candidates
from ngcflow.catalog.lookups import Lookups
from ngcflow.catalog.repository import Repository
from ngcflow.catalog.resolver import Resolver
from ngcflow.errors import NgcflowError
from ngcflow.image.fit import PASSING
from ngcflow.image.hardware import Hardware
from ngcflow.image.reference import ImageRef, is_floating
from ngcflow.image.tags import Tag, classify
from ngcflow.pinning.rewrite import edits, safety
from ngcflow.pinning.rewrite.campaign import Campaign
from ngcflow.pinning.rewrite.draft import Draft


def outdated(campaign: Campaign, lookups: Lookups, hardware: Hardware, versions: SpecifierSet) -> None:
    wanted = []
    for draft, index, image in campaign.candidates():
        if image.tag is None:
            campaign.leave(draft, index, "it has a digest, and no tag to compare")
        elif is_floating(image.tag) or classify("", [image.tag])[0].version is None:
            campaign.leave(draft, index, "its tag is not a version")
        else:
            wanted.append((draft, index, image))

    # Each list is fetched once, before the tags of one repository are judged side by side.
    names = (ImageRef(image.registry, image.repository) for _, _, image in wanted)
    lists = lookups.each(lambda name: lookups.repository(name).classified()[1], names)

    def ask(image: ImageRef) -> ImageRef | str | None:
        tags = lists[ImageRef(image.registry, image.repository)]
        if isinstance(tags, NgcflowError):
            raise tags
        return _newest(image, tags, lookups.repository(image), hardware, versions)

    answers = lookups.each(ask, (image for _, _, image in wanted))
    changes = []
    for draft, index, image in wanted:
        if isinstance(new := answers[image], NgcflowError):
            campaign.fail(draft, index, new)
        elif isinstance(new, str):
            campaign.leave(draft, index, new)
        elif new:
            draft.attempt(index, partial(_plan, draft, index, new))
            changes.append((draft, index, image, new))
    for draft in campaign.drafts:
        draft.settle()
    for change in changes:
        campaign.change(*change)


def _newest(
    image: ImageRef, listed: list[Tag], repository: Repository, hardware: Hardware, versions: SpecifierSet
) -> ImageRef | str | None:
    """A newer image, the reason why a newer tag will not do, or None if there is none."""
    names = [tag.name for tag in listed]
    tags = listed if image.tag in names else classify(image.repository, [*names, image.tag or ""])
    position, own = next((at, tag) for at, tag in enumerate(tags) if tag.name == image.tag)
    if own.version is None:
        return f"the tags of {image.name} have no order"
    newer = [tag for tag in tags[:position] if tag.kind == "release" and tag.variant == own.variant]
    if own.kind == "alias":  # It already follows its own patches.
        newer = [
            tag
            for tag in newer
            if tag.version and tag.version.release[: len(own.version.release)] != own.version.release
        ]
    newer = candidates.matching(newer, versions, None)
    if not newer:
        return None
    chosen: str | None = newer[0].name
    if any(hardware):
        outcome = Resolver(repository, hardware).newest(newer, PASSING)
        if outcome.unread and not repository.knows_it_is_stale:
            raise outcome.unread
        if (chosen := outcome.chosen) is None:
            tag, fit = list(outcome.passed_over.items())[-1]
            return f"no newer tag is known to run on this site. {tag}: {fit.reason.rstrip('.')}"
    assert chosen
    return replace(image, tag=chosen, digest=repository.digest(chosen) if image.digest else None)


def _plan(draft: Draft, index: int, new: ImageRef) -> edits.Edits:
    found = draft.scanned.found[index]
    if found.rival_tag:
        raise edits.Obstacle("a key beside it has another tag")
    same = (other for other in draft.scanned.found if other.word.text == found.word.text)
    if all(other.occurrences[0].usage.role == "matched" for other in same):
        raise edits.Obstacle("it is a key or a pattern, and nothing here pulls it")
    safety.require_no_file_named_after(draft.scanned, found)
    return edits.retagging(draft.scanned, found, new)
