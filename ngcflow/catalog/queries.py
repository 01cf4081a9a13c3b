"""What a registry has, and which of it runs here. These functions use the network unless `offline`."""

from __future__ import annotations

from dataclasses import replace

from ngcflow.catalog import candidates, explanations, search
from ngcflow.catalog.manifests import Description
from ngcflow.catalog.mirror_search import search_mirror
from ngcflow.catalog.repository import Repository
from ngcflow.catalog.resolver import Resolution, Resolver
from ngcflow.catalog.results import ImageInfo, SearchResult, TagList
from ngcflow.catalog.sources import Answer, Sources
from ngcflow.errors import Inconclusive, NoFit, NotFound, Problem, Unreachable, fault
from ngcflow.images import policy
from ngcflow.images.facts import Facts
from ngcflow.images.fit import PASSING, Verdict, judge
from ngcflow.images.hardware import Hardware
from ngcflow.images.parse import parse_ngc
from ngcflow.images.reference import NGC, ImageRef
from ngcflow.images.tags import Tag
from ngcflow.workload import workload
from ngcflow.workload.hardware import hardware_of, site_of
from ngcflow.workload.site import Site


def search_catalog(
    text: str,
    *,
    limit: int = 20,
    site: Site | workload.Source | None = None,
    offline: bool = False,
    refresh: bool = False,
) -> SearchResult:
    """Search the public containers of NGC, or the names in the site's mirror of it."""
    if not text.strip() or not 1 <= limit <= search.MAX_RESULTS:
        raise fault(f"a search needs some text, and a limit from 1 to {search.MAX_RESULTS}.")
    sources = Sources(offline=offline, refresh=refresh)
    prefix = site_of(site).mirrors.mirrored_name(NGC)
    if prefix == NGC:
        answer = search.search(text, limit, sources)
    else:
        answer = search_mirror(prefix, text, limit, sources)
    return SearchResult(tuple(answer.value), answer.source, answer.as_of, tuple(sources.notes))


def list_tags(
    repository: str | ImageRef,
    *,
    version: str | None = None,
    variant: str | None = None,
    site: Site | workload.Source | None = None,
    offline: bool = False,
    refresh: bool = False,
) -> TagList:
    """A repository's tags, without signatures. `pytorch` and `nvidia/pytorch` mean nvcr.io."""
    versions = candidates.parse_range(version)
    source = Repository(_image(repository), Sources(offline=offline, refresh=refresh), site_of(site).mirrors)
    answer, tags = source.classified()
    notes = source.notes
    if tags and not any(tag.version for tag in tags):
        notes += (Problem(f"the tags of {source.image} have no order, and are listed by name."),)
    found = tuple(candidates.matching(tags, versions, variant))
    return TagList(source.image.name, found, answer.source, answer.as_of, notes)


def inspect_image(
    image: str | ImageRef,
    *,
    driver: str | None = None,
    gpu: str | None = None,
    arch: str | None = None,
    site: Site | workload.Source | None = None,
    offline: bool = False,
    refresh: bool = False,
) -> ImageInfo:
    """Describe an image from its config, without pulling it, and judge it by the hardware that is given."""
    loaded = site_of(site)
    hardware = hardware_of(driver, gpu, arch, loaded)
    image = _image(image)
    policy.require_fixed(image, allow_floating=True, mirrors=loaded.mirrors)
    source = Repository(image, Sources(offline=offline, refresh=refresh), loaded.mirrors)
    try:
        answer = source.describe(image.digest or image.tag or "", hardware.arch)
    except (NotFound, Unreachable) as error:
        raise explanations.with_nearest(error, image, source) from None
    return _info(image, answer, hardware, source)


def resolve_image(
    repository: str | ImageRef,
    *,
    version: str | None = None,
    variant: str | None = None,
    driver: str | None = None,
    gpu: str | None = None,
    arch: str | None = None,
    site: Site | workload.Source | None = None,
    fit: Verdict = "minor-version",
    digest: bool = False,
    offline: bool = False,
    refresh: bool = False,
) -> ImageInfo:
    """The newest release that runs on the hardware that is given, with a verdict of `fit` or better.

    Raises NoFit if none does, and Inconclusive if that cannot be told.
    """
    if fit not in PASSING:
        raise fault(f'"{fit}" is not a passing verdict.', f"Write {', '.join(PASSING)}.")
    loaded = site_of(site)
    hardware = hardware_of(driver, gpu, arch, loaded)
    image = _image(repository)
    versions = candidates.parse_range(version)
    source = Repository(image, Sources(offline=offline, refresh=refresh), loaded.mirrors)
    tag_list, tags = source.classified()
    try:
        if variant is None and image.tag:
            variant = candidates.variant_like(image.name, image.tag, tags)
        releases = candidates.candidates(image.name, tags, versions, variant)
        resolution = _resolve(source, tag_list, releases, hardware, fit)
        if resolution.chosen is None:
            raise explanations.no_fit(source.image, hardware, resolution, version)
        answer = _describe_chosen(source, resolution.chosen, hardware, tag_list)
        chosen = replace(source.image, tag=resolution.chosen)
        if digest:
            chosen = _with_digest(chosen, answer.value)
    except (NotFound, NoFit, Inconclusive, Unreachable) as error:
        # An answer from old knowledge must say so, a negative one too.
        raise type(error)(*error.problems, *source.notes) from None

    info = _info(chosen, answer, hardware, source)
    if tag_list.as_of < info.as_of and tag_list.source != "registry":
        # The answer is only as recent as the list that it was chosen from.
        info = replace(info, source=tag_list.source, as_of=tag_list.as_of)
    if resolution.native:
        info = replace(info, newest_native=replace(source.image, tag=resolution.native))
    notes = [*info.notes, *explanations.notes_on(info, resolution)]
    if site is not None and not hardware.driver:
        notes.append(explanations.no_driver(hardware))
    return replace(info, notes=tuple(notes))


def _image(image: str | ImageRef) -> ImageRef:
    if isinstance(image, str):
        return parse_ngc(image)
    return image


def _resolve(
    source: Repository, tag_list: Answer, releases: list[Tag], hardware: Hardware, weakest: Verdict
) -> Resolution:
    if not any(hardware):
        return Resolution(chosen=releases[0].name, native=None, passed_over={})
    was_stale = source.uses_old_answers
    accepted = PASSING[: PASSING.index(weakest) + 1]
    resolution = Resolver(source, hardware).newest(releases, accepted)
    if resolution.unread and not was_stale and (tag_list.source == "registry" or not source.snapshot):
        # A registry that fails for a moment must not make an older tag the answer.
        raise resolution.unread
    return resolution


def _describe_chosen(source: Repository, tag: str, hardware: Hardware, tag_list: Answer) -> Answer:
    try:
        return source.describe(tag, hardware.arch)
    except Unreachable as error:
        source.add_note(Problem(f"{error.problems[0].message} Only the name of {tag} is known."))
        return tag_list._replace(value=Description(digest=None, platforms=(), facts=Facts()))


def _with_digest(image: ImageRef, description: Description) -> ImageRef:
    if not description.digest:
        message = f"the digest of {image} is not known without the registry."
        remedy = "Run it where the registry can be reached, or leave out --digest."
        raise Unreachable(Problem(message, remedy))
    return replace(image, digest=description.digest)


def _info(image: ImageRef, answer: Answer, hardware: Hardware, source: Repository) -> ImageInfo:
    description: Description = answer.value
    facts = description.facts
    return ImageInfo(
        image=image,
        digest=description.digest,
        cuda=facts.cuda,
        driver=facts.driver,
        gpu_architectures=facts.gpu_architectures,
        framework=facts.framework,
        release=facts.release,
        platforms=description.platforms,
        platform=description.platform,
        size=description.size,
        entrypoint=description.entrypoint,
        command=description.command,
        workdir=description.workdir,
        fit=judge(facts, description.platforms, hardware),
        source=answer.source,
        as_of=answer.as_of,
        notes=source.notes,
    )
