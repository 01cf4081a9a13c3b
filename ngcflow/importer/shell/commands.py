"""A simple command as it was written, and what a launch and an image look like."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ngcflow.importer.shell.words import word_at
from ngcflow.workload.image_field import IMAGE_FILES

LAUNCH = re.compile(
    r"\b(?:(?:nvidia-)?docker|podman) +(?:container +)?run(?=\s)"
    r"|\b(?:apptainer|singularity) +(?:-\S+ +){0,4}(?:exec|run|shell)(?=\s)"
    r"|\bsrun\s(?=(?:(?!srun )[^\n\\]|\\[\s\S]){0,1000}?--container-(?:image|name))"
)
_FILE_NAME = re.compile(r"\S+\.\w+")
_WITH_A_REGISTRY = re.compile(r"(?:\w+://|[\w-]+(?:\.[\w-]+)+(?::\d+)?[/#])\S+")
_WITH_A_TAG = re.compile(r"[a-z][\w./-]*:[^\s/:=]+")


class Redirection(NamedTuple):
    sign: str
    word: str

    @property
    def starts_document(self) -> bool:
        return self.sign.lstrip("0") in ("<<", "<<-")


@dataclass
class ShellCommand:
    line: int
    last_line: int = 0
    text: str = ""
    words: list[str] = field(default_factory=list)
    redirects: list[Redirection] = field(default_factory=list)
    document: str | None = None
    """The text of its here-document."""
    literal_document: bool = False
    before: str = ""
    after: str = ""
    """The operators on either side."""
    margin: int = 0
    """The column that it starts in."""
    mended: bool = False
    """Its line breaks are not those that a shell needs."""
    in_prose: bool = False
    unmarked: bool = False
    """It is in a sentence, with nothing to show where it ends."""
    unclosed: bool = False

    @property
    def first_word(self) -> str:
        return word_at(self.words, 0)

    @property
    def is_directive(self) -> bool:
        """Whether it is a line such as `#SBATCH` or `#!`, which is kept as one word."""
        return self.first_word.startswith("#")

    @property
    def writes_file(self) -> bool:
        return any(sign in (">", ">>") and not word.startswith("/dev/") for sign, word in self.redirects)


def looks_like_image(word: str) -> bool:
    if word.lower().endswith(IMAGE_FILES) and _FILE_NAME.fullmatch(word):
        return True
    return bool(_WITH_A_REGISTRY.fullmatch(word) or _WITH_A_TAG.fullmatch(word))
