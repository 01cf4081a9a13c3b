"""The changes to one file, gathered and then applied to its bytes."""

from __future__ import annotations

from collections.abc import Callable
from difflib import unified_diff
from io import StringIO
from itertools import pairwise

from ngcflow.pinning.redaction import redacted
from ngcflow.pinning.rewrite.edits import Edits, Obstacle
from ngcflow.pinning.rewrite.safety import shared_variables
from ngcflow.pinning.sightings import ScannedFile


class Draft:
    """References are known by their index in the file."""

    def __init__(self, scanned: ScannedFile) -> None:
        self.scanned = scanned
        self.edits: dict[int, Edits] = {}
        self.obstacles: dict[int, str] = {}

    def attempt(self, index: int, plan: Callable[[], Edits]) -> None:
        try:
            self.edits[index] = plan()
        except Obstacle as obstacle:
            self.obstacles[index] = str(obstacle)

    def settle(self) -> None:
        """Give up what clashes, again and again: one that is given up may leave a variable shared."""
        while blocked := shared_variables(self.scanned, self.edits) or self._overlapping():
            self.obstacles |= blocked
            self.edits = {index: edits for index, edits in self.edits.items() if index not in blocked}

    def _overlapping(self) -> dict[int, str]:
        spans = sorted(
            (edit, index) for index, edits in self.edits.items() for edit in edits if edit.start < edit.end
        )
        return {
            index: "a part of it is shared with another image"
            for (left, one), (right, other) in pairwise(spans)
            if left != right and left.end > right.start
            for index in (one, other)
        }

    def new_text(self) -> str:
        doc, parts, done = self.scanned.doc, [], 0
        for start, end, text in sorted({edit for edits in self.edits.values() for edit in edits}):
            parts += [doc.raw[done : doc.raw_offset(start)], text]
            done = doc.raw_offset(end - 1) + 1 if end > start else doc.raw_offset(start)
        return "".join([*parts, doc.raw[done:]])

    def diff(self) -> str:
        """For `git apply`, unless it had to hide a secret."""
        path = self.scanned.file.path
        old, new = (
            StringIO(text, newline="\n").readlines() for text in (self.scanned.doc.raw, self.new_text())
        )
        lines = list(unified_diff(old, new))[2:]
        body = "".join(
            line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines
        )
        body = redacted(body.encode("latin-1").decode("utf-8", "surrogateescape"))
        name = path.lstrip("/") + "\t" * (" " in path)
        return f"--- a/{name}\n+++ b/{name}\n{body}" if lines else ""
