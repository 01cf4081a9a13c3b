"""Edits as git's binary patch, which holds the new text, and only the places of what stays.

It serves where the lines of a unified diff would show a secret, and for UTF-16.
"""

from __future__ import annotations

import base64
import hashlib
import os
import string
import zlib
from collections.abc import Iterator
from functools import lru_cache

from ngcflow.pinning.encoding import from_utf8
from ngcflow.pinning.rewrite.edits import Edit
from ngcflow.pinning.rewrite.patch import file_name
from ngcflow.processes import run

_LONGEST_COPY = 0xFFFF
_LONGEST_INSERT = 127
_COPY = 0xBF  # It is followed by four bytes of offset, and two of length.
# A line starts with the letter for the number of its bytes.
_LENGTH_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def binary_patch(path: str, old: bytes, new: bytes, raw: str, edits: list[Edit]) -> str:
    """`raw` is the text in which `edits` have their offsets. git passes over the comments at the top."""
    prefix, algorithm = _repository_facts(os.getcwd())
    names = [file_name(side, os.path.normpath(prefix + path)).removesuffix("\t") for side in "ab"]
    lines = [f"# {names[1]} gets a binary patch, as its lines may show a secret or are not UTF-8. It writes:"]
    lines += [f"#   {text}" for text in dict.fromkeys(_shown(edit) for edit in edits)]
    is_converted = _is_read_with_line_feeds(path, old, algorithm)
    if is_converted:
        old = _with_line_feeds(old)
        new = _with_line_feeds(new)
    delta = _size(len(old)) + _size(len(new)) + b"".join(_instructions(old, raw, edits, is_converted))
    lines += [
        f"diff --git {' '.join(names)}",
        f"index {_object_id(old, algorithm)}..{_object_id(new, algorithm)}",
        "GIT binary patch",
        f"delta {len(delta)}",
        *_in_base85(zlib.compress(delta)),
    ]
    return "\n".join(lines) + "\n\n"


def _shown(edit: Edit) -> str:
    """An edit that adds a digest starts with the tag's last character, which means nothing alone."""
    if edit.text[1:].startswith("@sha256:"):
        return edit.text[1:]
    return edit.text.strip()


@lru_cache(maxsize=1)
def _repository_facts(folder: str) -> tuple[str, str]:
    """The folder's path from the top, where the names of such a patch start, and the repository's hash."""
    done = run(["git", "rev-parse", "--show-object-format", "--show-prefix"], cwd=folder)
    algorithm, _, prefix = os.fsdecode(done.stdout).removesuffix("\n").partition("\n")
    if done.code:
        return "", "sha1"
    if algorithm != "sha256":
        algorithm = "sha1"  # Before 2.25, git only repeats the option.
    return prefix, algorithm


def _is_read_with_line_feeds(path: str, content: bytes, algorithm: str) -> bool:
    """Whether git turns the file's CRLF into LF before it applies a patch, as core.autocrlf makes it do."""
    if b"\r\n" not in content:
        return False
    done = run(["git", "hash-object", "--stdin", f"--path={path}"], stdin=content)
    return done.stdout.strip() == _object_id(_with_line_feeds(content), algorithm).encode()


def _with_line_feeds(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def _object_id(content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _instructions(old: bytes, raw: str, edits: list[Edit], is_converted: bool) -> Iterator[bytes]:
    def encoded(text: str) -> bytes:
        if is_converted:
            return _with_line_feeds(text.encode("latin-1"))
        return from_utf8(text.encode("latin-1"), old)

    offset = 0
    copied_to = 0
    for edit in edits:
        kept = len(encoded(raw[copied_to : edit.start]))
        yield from _copies(offset, offset + kept)
        inserted = encoded(edit.text)
        for start in range(0, len(inserted), _LONGEST_INSERT):
            part = inserted[start : start + _LONGEST_INSERT]
            yield bytes([len(part)]) + part
        offset += kept + len(encoded(raw[edit.start : edit.end]))
        copied_to = edit.end
    yield from _copies(offset, len(old))


def _copies(start: int, end: int) -> Iterator[bytes]:
    for offset in range(start, end, _LONGEST_COPY):
        length = min(end - offset, _LONGEST_COPY)
        yield bytes([_COPY]) + offset.to_bytes(4, "little") + length.to_bytes(2, "little")


def _size(number: int) -> bytes:
    """Seven bits a byte, the lowest first. The top bit says that more follow."""
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(0x80 | number & 0x7F)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _in_base85(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), len(_LENGTH_LETTERS)):
        part = data[start : start + len(_LENGTH_LETTERS)]
        yield _LENGTH_LETTERS[len(part) - 1] + base64.b85encode(part, pad=True).decode("ascii")
