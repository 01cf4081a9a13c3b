"""One repository's tags and images, from whichever source has them."""

from __future__ import annotations

import os
import re
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ngcflow.catalog.manifests import Description
from ngcflow.catalog.sources import HOUR, Answer, Sources
from ngcflow.errors import InputError, Problem, Unreachable, closest
from ngcflow.images import snapshot
from ngcflow.images.facts import Facts
from ngcflow.images.mirrors import NO_MIRRORS, Mirrors
from ngcflow.images.offline_fit import look_up
from ngcflow.images.reference import DOCKER_HUB, NGC, ImageRef, is_loopback
from ngcflow.images.releases import AS_OF, with_product
from ngcflow.images.tags import Tag, classify

if TYPE_CHECKING:
    from ngcflow.catalog.registry import Registry

_MIRROR = "NGCFLOW_REGISTRY_URL"
_MIRROR_ADDRESS = (
    r"(?:(?P<scheme>https?)://)?"
    r"(?P<host>(?:[\w.-]+|\[[\w:]+\])(?::[0-9]{1,5})?)"
    r"(?P<path>(?:/[\w./-]*)?)"
)
_DIGEST_LIFETIME = 30 * 24 * HOUR


class Repository:
    def __init__(self, image: ImageRef, sources: Sources, mirrors: Mirrors = NO_MIRRORS) -> None:
        self.image = ImageRef(image.registry, image.repository)
        self.original = mirrors.original(self.image)
        """The name that built-in knowledge goes by."""
        self.snapshot = snapshot.of(self.original)
        self._asked = mirrors.mirrored(self.image)
        self._sources = sources
        self._bases = addresses(self._asked.registry)
        self._key = f"{self._bases[0]}/{self._asked.repository}"
        self._lock = threading.Lock()
        self._described: dict[tuple[str, str | None], Answer] = {}
        self._client: Registry | None = None

    @property
    def notes(self) -> tuple[Problem, ...]:
        notes = list(self._sources.notes)
        if self._client:
            notes += self._client.notes
        return tuple(dict.fromkeys(notes))

    @property
    def uses_old_answers(self) -> bool:
        """Whether the user asked for old knowledge, or has been told that this is what they get."""
        return self._sources.offline or self._sources.fell_back

    def add_note(self, note: Problem) -> None:
        self._sources.notes.append(note)

    def tags(self) -> Answer:
        """The answer's value is a list of names."""
        built_in = None
        if self.snapshot:
            built_in = Answer(list(self.snapshot.tags), "snapshot", self.snapshot.as_of)
        return self._sources.answer(f"{self._key} tags", HOUR, lambda: self.registry().tags(), built_in)

    def classified(self) -> tuple[Answer, list[Tag]]:
        """The answer to `tags`, and its tags newest first, without signatures."""
        try:
            answer = self.tags()
        except Unreachable as error:
            raise Unreachable(self._nothing_known(error.problems[0])) from None
        tags = classify(self.original.repository, answer.value)
        return answer, [tag for tag in tags if tag.kind != "signature"]

    def _nothing_known(self, cause: Problem) -> Problem:
        remedy = cause.remedy
        if self.original.registry == NGC and self.snapshot is None:
            guess = closest(self.original.repository, snapshot.repositories())
            if guess:
                remedy = f"Did you mean {guess}? {remedy}"
        return Problem(f"{cause.message} There is no offline data for {self.image}.", remedy)

    @property
    def was_anonymous(self) -> bool:
        """Whether the registry has answered without a login."""
        return self._client is not None and self._client.was_anonymous

    def digest(self, reference: str, *, cached: bool = False) -> str:
        """What a tag stands for now; with `cached`, within the last hour, or else when it was last known."""

        def fetch() -> str:
            return self.registry().manifest(reference)[0]

        if not cached:
            return self._sources.ask(fetch)
        return str(self._sources.answer(f"{self._key} {reference} digest", HOUR, fetch, None).value)

    def parts(self, tag: str) -> list[str]:
        """The digests of each platform's image under a tag."""
        return self._sources.ask(lambda: self.registry().parts(tag))

    def describe(self, reference: str, arch: str | None) -> Answer:
        """The answer's value is a Description of a tag or a digest."""
        if (reference, arch) not in self._described:
            self._described[reference, arch] = self._describe(reference, arch)
        return self._described[reference, arch]

    def _describe(self, reference: str, arch: str | None) -> Answer:
        if ":" in reference:
            image = self.original
            lifetime = _DIGEST_LIFETIME
        else:
            image = replace(self.original, tag=reference)
            lifetime = HOUR
        # With the fields' names in the key, a version that has fewer fields never reads these entries.
        key = " ".join([self._key, reference, arch or "amd64", *Description._fields, *Facts._fields])
        without_product = key.removesuffix(" product")  # The first entries of format 1 lack that fact.
        built_in = self._built_in(image, arch)
        answer = self._sources.answer(
            key, lifetime, lambda: self.registry().describe(reference, arch), built_in, without_product
        )
        description = Description(*_as_tuples(answer.value))
        facts = with_product(image, Facts(*description.facts))
        return answer._replace(value=description._replace(facts=facts))

    def _built_in(self, image: ImageRef, arch: str | None) -> Answer | None:
        known = look_up(image, arch)
        if known is None:
            return None
        as_of = AS_OF
        is_listed = False
        if self.snapshot:
            if self.snapshot.lacks_for_good(image.tag or ""):
                return None
            as_of = self.snapshot.as_of
            is_listed = image.tag in self.snapshot.tags
        if known.is_exact:
            facts = known.facts
        elif is_listed:
            facts = Facts()  # An earlier release's facts do not describe it.
        else:
            return None
        return Answer(Description(digest=None, platforms=known.platforms, facts=facts), "snapshot", as_of)

    def registry(self) -> Registry:
        # This spares requests, which an answer from the cache or the snapshot does not need.
        from ngcflow.catalog.registry import Registry

        with self._lock:
            if self._client is None:
                transport = self._sources.transport
                self._client = Registry(self._asked, transport.first_to_answer(self._bases), transport)
            return self._client


def _as_tuples(value: Any) -> Any:
    """The value with tuples in the place of its lists, which is what JSON turned them into."""
    if isinstance(value, list | tuple):
        return tuple(map(_as_tuples, value))
    return value


def addresses(registry: str) -> list[str]:
    """Where a registry may be: by HTTPS, and on this machine also by plain HTTP."""
    if registry == NGC:
        mirror = os.environ.get(_MIRROR, "").strip().rstrip("/").removesuffix("/v2")
        if mirror:
            return _mirror_addresses(mirror)
    return _host_addresses(registry)


def _host_addresses(host: str) -> list[str]:
    if host == DOCKER_HUB:
        host = "registry-1.docker.io"
    addresses = [f"https://{host}"]
    if is_loopback(host):
        addresses.append(f"http://{host}")
    return addresses


def _mirror_addresses(mirror: str) -> list[str]:
    match = re.fullmatch(_MIRROR_ADDRESS, mirror)
    if not match or (match["scheme"] == "http" and not is_loopback(match["host"])):
        message = f"{_MIRROR} is not a plain https:// address."
        remedy = "Write https://HOST[:PORT][/PATH], and log in with `docker login HOST`."
        raise InputError(Problem(message, remedy))
    if match["scheme"]:
        return [mirror]
    return [base + match["path"] for base in _host_addresses(match["host"])]
