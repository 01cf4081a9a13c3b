"""A notebook's cells as plain text, with the way back to the bytes of the file."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from ngcflow.pinning.scan.filekinds import Context

_TOKEN = r'"([^"\\]*(?:\\.[^"\\]*)*)"?(\s*:)?|[\[\]{}]'
_ESCAPE = r"\\(?:u([0-9a-fA-F]{4})|(.))"
_CELL_DEPTH = 3


class Notebook:
    def __init__(self, raw: str, hosts: Sequence[str]) -> None:
        """Of the outputs and the metadata, only the strings that name one of `hosts` are kept."""
        self._starts: list[int] = []
        self._raw_starts: list[int] = []
        self._contexts: list[Context] = []
        self._parts: list[str] = []
        self._length = 0
        for context, spans in _blocks(raw, hosts):
            for start, end in spans:
                for escape in re.compile(_ESCAPE).finditer(raw, start, end):
                    self._add(raw[start : escape.start()], start, context)
                    self._add(_unescaped(escape), escape.start(), context)
                    start = escape.end()
                self._add(raw[start:end], start, context)
            self._add("\n\n", end, context)
        self.text = "".join(self._parts)
        del self._parts

    def raw_offset(self, at: int) -> int:
        part = bisect_right(self._starts, at) - 1
        return self._raw_starts[part] + at - self._starts[part]

    def context(self, at: int) -> Context:
        return self._contexts[bisect_right(self._starts, at) - 1]

    def _add(self, text: str, raw_start: int, context: Context) -> None:
        if text:
            self._starts.append(self._length)
            self._raw_starts.append(raw_start)
            self._contexts.append(context)
            self._parts.append(text)
            self._length += len(text)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(min(int(escape[1], 16), 0x80))
    return {"n": "\n", "t": "\t", "r": " "}.get(escape[2], escape[2])


def _blocks(raw: str, hosts: Sequence[str]) -> Iterator[tuple[Context, list[tuple[int, int]]]]:
    """By tokens, as the json module gives no offsets, and gives up on a file that is cut short."""
    depth, key, is_code = 0, "", True
    source: list[tuple[int, int]] = []
    for token in re.finditer(_TOKEN, raw):
        start, end = token.span(1)
        if start < 0:
            depth += 1 if token[0] in "[{" else -1
            if depth < _CELL_DEPTH:
                if source:
                    yield "code" if is_code else "docs", source
                key, source = "", []
        elif token[2] and depth == _CELL_DEPTH:
            key = token[1]
        elif key == "cell_type":
            is_code = token[1] == "code"
        elif key == "source":
            source.append((start, end))
        elif any(raw.find(host, start, end) >= 0 for host in hosts):
            yield "data", [(start, end)]
    if source:
        yield "code" if is_code else "docs", source
