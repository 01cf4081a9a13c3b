"""From each mention of a registry, through variables and neighbouring keys, to whole references."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ngcflow.image.reference import ImageRef
from ngcflow.pinning.scan.contexts import Contexts, is_commented
from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.filekinds import Context
from ngcflow.pinning.scan.keys import Lead, key_words, lead_of
from ngcflow.pinning.scan.siblings import Siblings, Split
from ngcflow.pinning.scan.status import Status, has_version, is_not_an_image, path_of, status_of
from ngcflow.pinning.scan.usage import Usage, usage_of
from ngcflow.pinning.scan.variables import Variables
from ngcflow.pinning.scan.words import Piece, Reader, Word

# Bounds on the work for one file.
_MAX_MENTIONS = 10_000
_MAX_FOLLOWED = 20_000
_MAX_LOOKS = 600_000

_HALF_KEYS = {
    "repository",
    "repo",
    "image",
    "img",
    "container",
    "url",
    "uri",
    "base",
    "default",
    "value",
    "path",
}


class Occurrence(NamedTuple):
    """A place that holds a value: where it is written, or where its variable is used."""

    at: int
    lead: Lead
    word: Word
    usage: Usage


class Found(NamedTuple):
    at: int
    """Where the registry is named."""
    word: Word
    status: Status
    image: ImageRef | None
    flaw: str
    context: Context
    occurrences: tuple[Occurrence, ...]
    """The first is where the whole reference is put together."""
    split: Split | None = None
    rival_tag: str | None = None
    """A tag in a key of its own, beside a name that already has one."""


class _Value(NamedTuple):
    """The occurrences of one text, and the longer texts that are made from it."""

    occurrences: list[Occurrence]
    longer: list[_Value]

    def is_used_as(self, *roles: str) -> bool:
        return any(one.usage.role in roles for one in self.occurrences)


class Scanner:
    def __init__(self, doc: Document, hosts: Sequence[str]) -> None:
        self.doc = doc
        self.variables = Variables(doc)
        self.stopped_at: int | None = None
        self._hosts = hosts
        self._reader = Reader(doc, self.variables)
        self._contexts = Contexts(doc)
        self._followed = 0

    def scan(self) -> Iterator[Found]:
        pattern = "|".join(re.escape(host) for host in self._hosts)
        for count, mention in enumerate(re.finditer(pattern, self.doc.text)):
            if count == _MAX_MENTIONS or self.doc.looks > _MAX_LOOKS:
                self.stopped_at = mention.start()
                return
            if self.doc.match(r"(?::443)?(?![\w.+:-])", mention.end()):
                yield from self._from_mention(mention.start())

    def _from_mention(self, at: int) -> Iterator[Found]:
        first = self._occurrence(at, at, bare=False)
        if first is None:
            return
        found: dict[str, Found] = {}
        for one in self._references(at, self._follow(at, first, {at})):
            if same := found.get(one.word.text):
                one = same._replace(occurrences=same.occurrences + one.occurrences)
            found[one.word.text] = one
        yield from found.values()

    def _occurrence(self, origin: int, at: int, *, bare: bool) -> Occurrence | None:
        """None unless the value at `at` starts with the mention at `origin`."""
        lead = lead_of(self.doc, at)
        word = self._reader.read(at, lead.depth if lead else 0, bare=bare)
        skipped = 0
        for piece in word.pieces:
            if piece.kind == "text" and piece.at <= origin < piece.at + len(piece.text):
                scheme = word.text[: skipped + origin - piece.at]
                word = word.without(len(scheme)).rstrip(".")
                break
            skipped += len(piece.text)
        else:
            return None
        if lead is None:
            return None if at == origin else Occurrence(at, Lead(at), word, Usage("derived"))
        if has_version(word):
            word = word.rstrip(":/._" if self.doc.kind == "prose" else ":/")
        lead = lead._replace(scheme=lead.scheme or re.sub(r"\$.*", "", scheme))
        is_built = (
            lead.key == "image"
            and self.doc.is_compose
            and Siblings(self.doc, self._reader, lead).has("build")
        )
        return Occurrence(at, lead, word, Usage("target") if is_built else usage_of(self.doc, lead, word.end))

    def _follow(self, origin: int, first: Occurrence, seen: set[int]) -> _Value:
        value = _Value([first], [])
        for holder in value.occurrences:  # It grows, as one variable is copied to another.
            for name in holder.lead.names:
                for use in self.variables.uses(name):
                    self._followed += 1
                    assignment = (
                        self.variables.assignment(name, use.at) if self._followed < _MAX_FOLLOWED else None
                    )
                    if (
                        use.at in seen
                        or assignment is None
                        or not assignment.at <= holder.at + 2 <= assignment.end + 2
                    ):
                        continue
                    if is_commented(self.doc, use.at) and not assignment.commented:
                        continue
                    seen.add(use.at)
                    other = self._occurrence(origin, use.at, bare=use.is_bare)
                    if other is None:  # Such as ${IMAGE##*:}
                        value.occurrences.append(
                            Occurrence(use.at, Lead(use.at), first.word, Usage("derived"))
                        )
                    elif other.word.text == first.word.text:
                        value.occurrences.append(other)
                    elif other.usage.role != "derived" or has_version(first.word):
                        value.longer.append(self._follow(origin, other, seen))
        return value

    def _references(self, at: int, value: _Value) -> Iterator[Found]:
        word = value.occurrences[0].word
        if is_not_an_image(word):
            return
        if has_version(word):
            if (
                value.longer
                and not value.is_used_as("pulled")
                and all(v.is_used_as("pulled") for v in value.longer)
            ):
                for longer in value.longer:
                    yield from self._references(at, longer)
            else:
                derived = [v.occurrences[0]._replace(usage=Usage("derived")) for v in value.longer]
                yield self._with_rival(self._found(at, word, value.occurrences + derived))
            return
        whole = [one for longer in value.longer for one in self._references(at, longer)]
        yield from whole
        commands = [
            one for one in value.occurrences if one.usage.role == "pulled" and one.lead.separator != ":"
        ]
        if (not whole or commands) and (
            half := self._half(at, value, is_run=any(one.usage.runtime for one in commands))
        ):
            yield half

    def _half(self, at: int, value: _Value, *, is_run: bool) -> Found | None:
        """A name without a tag: a part of a reference, an untagged one, or just a name."""
        first = value.occurrences[0]
        word, lead = first.word, first.lead
        siblings = Siblings(self.doc, self._reader, lead)
        if lead.key == "name" and siblings.has("newName"):
            return None  # What kustomize looks for.
        split = Split(word, None, None) if is_run else siblings.joined(word.rstrip(":"))
        path = path_of(split.word)
        is_used = value.is_used_as("pulled", "target") or bool(lead.scheme and lead.separator in ("", ":"))
        if (
            not path.strip("?/:")
            and "placeholder" not in {piece.kind for piece in word.pieces}
            and not is_used
        ):
            return None
        name = re.split("[:@]", path)[0]
        if not name or name.endswith("/") or (self.doc.match(r"[*\\(]", word.end) and word.text[-1] in ":-"):
            return None
        if (
            "/" not in name
            and "?" not in name
            and "." not in name
            and not (is_used or split.name)
            and self._hosts[0] in word.text
        ):
            return None  # An organisation.
        if has_version(split.word):
            return self._joined(at, split, value)
        unsure = Word((*split.word.rstrip(":").pieces, Piece("", word.end, "unknown")), word.end)
        is_values = bool(re.search(r"values[^/]*$", self.doc.path)) and not is_run
        is_prefix = word.text.endswith(":") and not is_run
        if "?" in path or (is_used and not is_values and not is_prefix and not split.name):
            return self._found(at, split.word, value.occurrences)
        words = set(key_words(lead.key))
        is_half = (
            bool(words & _HALF_KEYS) or lead.key == "newName" or (lead.separator != ":" and bool(lead.names))
        )
        is_label = re.search(r"(?i)\blabel", self.doc.before(at)) or (
            self.doc.kind == "prose" and lead.separator == ":" and not lead.key.islower()
        )
        return self._found(at, unsure, value.occurrences, split) if is_half and not is_label else None

    def _joined(self, at: int, split: Split, value: _Value) -> Found:
        found = self._found(at, split.word, value.occurrences, split)
        is_loose = value.occurrences[0].lead.separator != ":"
        if is_loose and found.image and re.fullmatch(r"(tf\d-)?py\d[\w-]*", found.image.tag or ""):
            # Only the variant: whatever joins the two adds the version.
            return found._replace(status="dynamic", image=None)
        return found

    def _with_rival(self, found: Found) -> Found:
        lead = found.occurrences[0].lead
        if found.image is None or key_words(lead.key)[-1:] not in (["repository"], ["repo"], ["name"]):
            return found
        entry, tag = Siblings(self.doc, self._reader, lead).tag() or (None, None)
        return (
            found._replace(rival_tag=tag.text)
            if entry and tag and entry.role == "tag" and "?" not in tag.skeleton
            else found
        )

    def _found(self, at: int, word: Word, occurrences: list[Occurrence], split: Split | None = None) -> Found:
        return Found(at, word, *status_of(word), self._contexts.at(at), tuple(occurrences), split)
