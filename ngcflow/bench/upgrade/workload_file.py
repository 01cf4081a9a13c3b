"""Changing the image in a workload's file, and no other byte."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from itertools import islice

from ngcflow.errors import InputError, Problem
from ngcflow.images.parse import parse
from ngcflow.images.reference import ImageRef
from ngcflow.inputs import read_start
from ngcflow.pinning.encoding import from_utf8, to_utf8
from ngcflow.pinning.rewrite.writing import write_all
from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.tag_comments import CommentedTag, TagComments, short_name
from ngcflow.text import decode
from ngcflow.workload import document
from ngcflow.workload.findings import Findings

_MAX_PLACES = 50


class WorkloadFile:
    """It is made before the workload is read, so that any later change to the file is seen."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._content = read_start(path, document.MAX_BYTES)

    def commented_tag(self, image: ImageRef) -> str | None:
        """Where `pin` has had to put a digest in the tag's place, it has kept the tag in a comment."""
        comment = self._comment(image)
        if comment is None:
            return None
        return comment.tag

    def require_writable(self) -> None:
        remedy = "Leave out --write, and change it by hand."
        if self._place() is None:
            message = "its image cannot be changed alone: another field shares it, or it is not plain UTF-8."
            raise InputError(Problem(message, remedy, self.path))
        real = os.path.realpath(self.path)
        if not os.access(real, os.W_OK) or not os.access(os.path.dirname(real), os.W_OK):
            raise InputError(Problem("you cannot write to it, or to its folder.", remedy, self.path))

    def write(self, new: ImageRef) -> None:
        """Raises InputError if the file has changed since it was read."""
        written = self._image_text()
        old = parse(written)
        start = self._place()
        assert start is not None
        changed = to_utf8(self._content)
        comment = self._comment(old)
        if comment and new.tag:
            # The comment comes later in the file, so it is changed first.
            was = f"{short_name(old)}:{comment.tag}"
            at = comment.at + len(comment.tag) - len(was)
            changed = _replaced(changed, at, was, f"{short_name(new)}:{new.tag}")
            if new.digest:
                new = replace(new, tag=None)
        changed = _replaced(changed, start, written, _in_its_spelling(written, old, new))
        write_all({self.path: (self._content, from_utf8(changed, self._content))})

    def _comment(self, image: ImageRef) -> CommentedTag | None:
        if image.tag:
            return None
        start = self._place()
        if start is None:
            return None
        comment = TagComments(Document("workload.yaml", self._content, ())).find_tag(start, image)
        if comment is None or comment.at < start:
            return None
        return comment

    def _image_text(self) -> str:
        return str(self._fields(self._content)["image"].value).strip()

    def _place(self) -> int | None:
        """Where the image is written, in the file as UTF-8.

        The same text may stand in a comment or a command too, or reach several fields through an alias.
        So each place is tried, and the right one is that where a change reaches the image and nothing else.
        """
        text = self._image_text()
        content = to_utf8(self._content)
        before = self._fields(self._content)
        for match in islice(re.finditer(re.escape(text.encode()), content), _MAX_PLACES):
            after = self._fields(_replaced(content, match.start(), text, f"{text}0"))
            if [name for name in {**before, **after} if before.get(name) != after.get(name)] == ["image"]:
                return match.start()
        return None

    def _fields(self, content: bytes) -> dict[str, document.YamlNode]:
        (root,) = document.parse_all(decode(content), self.path, Findings())
        assert isinstance(root.value, dict)
        return root.value


def _replaced(content: bytes, at: int, old: str, new: str) -> bytes:
    return content[:at] + new.encode() + content[at + len(old.encode()) :]


def _in_its_spelling(written: str, old: ImageRef, new: ImageRef) -> str:
    """With only the tag and the digest changed, if that is enough."""
    text = written
    if old.digest and new.digest:
        text = new.digest.join(text.rsplit(old.digest, 1))
    if old.tag and new.tag:
        text = f":{new.tag}".join(text.rsplit(f":{old.tag}", 1))
    if parse(text) == new:
        return text
    return str(new)
