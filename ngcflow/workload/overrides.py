"""Fields given beside the file: `--set KEY=VALUE` and the flags that stand for one field."""

from __future__ import annotations

import re
from typing import NamedTuple

from ngcflow.errors import InputError
from ngcflow.workload import document
from ngcflow.workload.common_fields import OPTIONS
from ngcflow.workload.document import Node
from ngcflow.workload.findings import Findings, Origin
from ngcflow.workload.kinds import Kind, ListOf, MapOf, Record, Scalar
from ngcflow.workload.workload_fields import WORKLOAD

_HAVE_DOTTED_KEYS = ("labels", "annotations", "nodeSelector", "limits", "requests")


class Override(NamedTuple):
    key: str
    """A field's dotted name."""
    value: object
    source: str
    """The flag, for messages. It never holds the value."""


def apply(override: Override, layers: list[Node], findings: Findings) -> Node:
    """The override as one more layer. What it replaces is taken out of `layers`, so its faults go too."""
    origin = Origin(override.source)
    path, kind = _locate(override.key)
    node = document.from_python(override.value, origin)
    if isinstance(override.value, str):
        node = _from_text(override.value, path, kind, origin, findings)
    if node.is_null or not (
        isinstance(kind, ListOf | MapOf | Record) or kind is OPTIONS or path[-1] == "patch"
    ):
        for layer in layers:
            _remove(layer, path)
    for name in reversed(path):
        node = Node({name: node}, origin)
    return node


def _locate(key: str) -> tuple[list[str], Kind | None]:
    """The keys that lead to a field, and its kind if it has one."""
    path = key.split(".")
    kind: Kind | None = WORKLOAD
    for depth, name in enumerate(path):
        if "patch" in path[:depth] and path[depth - 1] in _HAVE_DOTTED_KEYS:
            return [*path[:depth], ".".join(path[depth:])], None
        if isinstance(kind, MapOf):
            return [*path[:depth], ".".join(path[depth:])], kind.value
        kind = kind.fields[name].kind if isinstance(kind, Record) and name in kind.fields else None
    return path, kind


def _from_text(text: str, path: list[str], kind: Kind | None, origin: Origin, findings: Findings) -> Node:
    if path[0] == "env" and len(path) > 1:
        return Node(text, origin)
    is_yaml = text[:1] + text[-1:] in ("[]", "{}") and not isinstance(kind, Scalar)
    if path == ["command"]:
        # Bash has brackets too: [ -f x ], [[ … ]] and { …; }
        is_yaml = is_yaml and not re.match(r'\{|\[\[|\[ [-!$]|\[ "\$', text)
    elif path == ["output"]:
        is_yaml = False
    if is_yaml:
        try:
            return document.parse(text, origin.source, findings)
        except InputError as error:
            findings.unreadable(".".join(path), origin, error.problems[0].message, error.problems[0].remedy)
            return Node("", origin, plain=True)
    return Node(text, origin, plain=text != "~")


def _remove(node: Node, path: list[str]) -> None:
    if isinstance(node.value, dict) and path[0] in node.value:
        if len(path) == 1:
            del node.value[path[0]]
        else:
            _remove(node.value[path[0]], path[1:])
