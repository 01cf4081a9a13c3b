"""The built-in record of NGC's main repositories, for machines that cannot reach it: a JSON file for each.

The tag lists come from the data of sandeepkaza/cuda-compatibility-matrix (MIT), collected from NGC's catalog.
`python -m ngcflow.catalog.rebuild` replaces them from nvcr.io, and adds each image's config.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ngcflow.images.facts import Facts
from ngcflow.images.reference import NGC, ImageRef

FOLDER = os.path.dirname(__file__)
FORMAT = 1
_MONTH = r"[0-9]{2}\.[0-9]{2}"


class SnapshotEntry(NamedTuple):
    platforms: tuple[str, ...]
    facts: Facts


class Snapshot(NamedTuple):
    as_of: str
    tags: Mapping[str, Any]
    later: Mapping[str, Any]
    """Facts about tags that came out after `as_of`, and so are not listed."""

    def entry(self, tag: str | None, arch: str | None) -> SnapshotEntry | None:
        """What is recorded of a tag. The facts are those for that processor, or else for the first."""
        if tag is None:
            return None
        row = self.tags.get(tag) or self.later.get(tag)
        if row is None:
            return None
        by_arch = row.get("facts", {})
        facts: dict[str, Any] = by_arch.get(arch or "amd64", {})
        if by_arch and not facts:
            facts = next(iter(by_arch.values()))
        platforms = tuple(f"linux/{name}" for name in row.get("archs", ()))
        return SnapshotEntry(platforms, Facts(**facts))

    def lacks_for_good(self, tag: str) -> bool:
        """Whether an unlisted tag's month was over when the list was made."""
        if tag in self.tags or not re.match(_MONTH, tag):
            return False
        return any(_month_of(name) > _month_of(tag) for name in self._dated_tags())

    def surely_lacks(self, tag: str) -> bool:
        """A stricter `lacks_for_good`, for a warning nobody asked for: a month may get patches for a year."""
        if not self.lacks_for_good(tag):
            return False
        year, month = self.as_of.split("-")[:2]
        a_year_before = f"{int(year) % 100 - 1:02}.{month}"
        is_patch = tag.startswith(f"{_month_of(tag)}.")
        return not (is_patch and _month_of(tag) >= a_year_before)

    def nearest(self, tag: str) -> str:
        """The most similar tag of the month that `tag` starts with, or else of the month before."""
        dated = self._dated_tags()
        months_until = [_month_of(name) for name in dated if _month_of(name) <= _month_of(tag)]
        month = max(months_until, default=_month_of(dated[0]))

        def distance(name: str) -> tuple[int, bool, int]:
            differing = _words_after_month(tag) ^ _words_after_month(name)
            return len(differing), "tf1" in name, len(name)

        return min((name for name in dated if name.startswith(month)), key=distance)

    def _dated_tags(self) -> list[str]:
        return sorted(name for name in self.tags if re.match(_MONTH, name))


def _month_of(tag: str) -> str:
    return tag[: len("YY.MM")]


def _words_after_month(tag: str) -> set[str]:
    return set(re.split("[.-]", tag[len("YY.MM-") :]))


def file_name(repository: str) -> str:
    return repository.replace("/", "+") + ".json"


def repositories() -> list[str]:
    names = (name.removesuffix(".json") for name in os.listdir(FOLDER) if name.endswith(".json"))
    return sorted(name.replace("+", "/") for name in names)


def of(image: ImageRef) -> Snapshot | None:
    """The snapshot of the image's repository, if there is one."""
    if image.registry == NGC and image.repository in repositories():
        return load(image.repository)
    return None


def mentions(repository: str, tag: str) -> bool:
    """Whether the snapshot of one of `repositories()` has a row for the tag."""
    record = load(repository)
    return tag in record.tags or tag in record.later


@cache
def load(repository: str) -> Snapshot:
    """The snapshot of one of `repositories()`."""
    with open(os.path.join(FOLDER, file_name(repository)), encoding="utf-8") as file:
        data = json.load(file)
    return Snapshot(data["as_of"], data["tags"], data.get("later", {}))


def dump(as_of: str, tags: Mapping[str, Any], later: Mapping[str, Any] | None = None) -> str:
    """The text of a snapshot's file. It has one tag a line, so that a change can be reviewed."""
    fields = [f'"version": {FORMAT}', f'"as_of": "{as_of}"', f'"tags": {_one_a_line(tags)}']
    if later:
        fields.append(f'"later": {_one_a_line(later)}')
    return "{" + ", ".join(fields) + "}\n"


def _one_a_line(rows: Mapping[str, Any]) -> str:
    lines = [f"{json.dumps(tag)}: {json.dumps(rows[tag])}" for tag in sorted(rows)]
    return "{\n" + ",\n".join(lines) + "\n}"
