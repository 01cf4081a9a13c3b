"""The kinds of field that workloads and sites share."""

from __future__ import annotations

import re
import shlex
from itertools import pairwise
from typing import NamedTuple

from ngcflow.errors import fault
from ngcflow.workload import after, units, values
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import (
    Context,
    Custom,
    Field,
    FieldSet,
    Kind,
    ListOf,
    MapOf,
    Scalar,
    Schema,
    did_you_mean,
    text_of,
)
from ngcflow.workload.paths import JobPath, literal, parse_path

# A colon inside ${...} belongs to the variable, and gets its own error.
_COLON_OUTSIDE_BRACES = r":(?![^{]*\})"
_FLAG_THEN_SPACE = r"-[\w-]+ "
_FLAG_WITH_VALUE = r"--[\w-]+="


class Mount(NamedTuple):
    source: JobPath
    target: JobPath
    read_only: bool = False


def choice(*choices: str) -> Scalar:
    return Scalar(values.one_of(*choices), enum=list(choices))


def _parse_count_or_zero(text: str) -> int:
    if text == "0":
        return 0
    return units.parse_count(text)


TEXT = Scalar(str, "string", "number", "boolean")
BOOL = Scalar(units.parse_bool, "boolean")
COUNT = Scalar(units.parse_count, "integer", minimum=1)
COUNT_OR_ZERO = Scalar(_parse_count_or_zero, "integer", minimum=0)
DURATION = Scalar(units.parse_duration)
SIZE = Scalar(units.parse_size)
SIZE_OR_NONE = Scalar(units.parse_size_or_none)
HOSTS = ListOf(Scalar(values.matching(r"\w[\w.-]*", "a host's name", "Use letters, digits and . _ -")))
# That of a partition, an account or the like.
NAME = Scalar(
    values.matching(r"\w[\w.,@+:/-]*", "a name", "Use letters, digits and . , @ + : / _ -"),
    "string",
    "number",
)
PRIORITY = Scalar(
    values.matching(r"[A-Za-z][\w.-]{0,62}", "a priority's name", "Write one such as low or high.")
)
VARIABLE_NAME = Scalar(values.parse_variable_name, pattern="^[A-Za-z_][A-Za-z0-9_]*$")
VERSION = Field(Scalar(values.parse_version, "integer", const=1), "The version of this file's format.")


def priorities(name: Kind, noun: str) -> Field:
    """The field of a scheduler's block that maps priorities to its classes, which it calls `noun`."""
    return Field(MapOf(PRIORITY, name), f"For each priority, and for preemptible, its {noun}.")


def host_path(node: YamlNode, context: Context, *, placeholders: bool = False) -> JobPath:
    if node.plain and node.value == "~":
        raise fault(
            "a lone ~ is YAML for nothing, and also your home.", 'Leave it out, or write "~" in quotes.'
        )
    return parse_path(after.with_variable(text_of(node)), context.base, placeholders=placeholders)


def _read_name(node: YamlNode, field: str, context: Context) -> str:
    if isinstance(node.value, dict):
        raise fault("it takes names only, never values.", f"Write {field}: [NAME, OTHER_NAME]")
    return values.parse_variable_name(text_of(node))


HOST_PATH = Custom(lambda node, _, context: host_path(node, context), {"type": "string"})
NAMES = ListOf(Custom(_read_name, VARIABLE_NAME.schema()))


def _container_path(text: str) -> JobPath:
    path = parse_path(text, None)
    if path == literal("/"):
        raise fault("nothing can be mounted on / itself.", "Name a folder, such as /data.")
    return path


_LONG_MOUNT = FieldSet(
    {
        "source": Field(HOST_PATH, "The path on the host."),
        "target": Field(Scalar(_container_path), "The path in the container; by default the same."),
        "read_only": Field(BOOL, "Whether writing is refused."),
    },
    {
        "src": did_you_mean("source"),
        "ro": did_you_mean("read_only"),
        **dict.fromkeys(("dst", "dest", "destination"), did_you_mean("target")),
    },
)


def _read_mount(node: YamlNode, field: str, context: Context) -> Mount | None:
    if not isinstance(node.value, dict):
        return _parse_mount(text_of(node), context.base)
    if "source" not in node.value or node.value["source"].is_null:
        raise fault("the mount has no source.", "Write SRC:DST, with no space after the colon.")
    given = _LONG_MOUNT.convert(node, field, context)
    if "source" not in given:
        return None
    return _mount(given["source"], given.get("target"), read_only=given.get("read_only", False))


def _parse_mount(text: str, base: str) -> Mount:
    parts = re.split(_COLON_OUTSIDE_BRACES, text)
    mode = "rw"
    if len(parts) > 1 and parts[-1].lower() in ("ro", "rw"):
        mode = parts.pop().lower()
    if len(parts) > 2:
        raise fault(
            f'"{text}" is not PATH or SRC:DST[:ro].',
            "For a path with a colon, write {source: SRC, target: DST, read_only: true}.",
        )
    source = parse_path(after.with_variable(parts[0]), base)
    target = None
    if len(parts) == 2:
        target = _container_path(parts[1])
    return _mount(source, target, read_only=mode == "ro")


def _mount(source: JobPath, target: JobPath | None, *, read_only: bool) -> Mount:
    if target is None and source == literal("/"):
        raise fault("nothing can be mounted on / itself.", "Write /:/host.")
    return Mount(source, target or source, read_only)


MOUNTS = ListOf(
    Custom(_read_mount, {"anyOf": [{"type": "string"}, {**_LONG_MOUNT.schema(), "required": ["source"]}]})
)


class _Environment(MapOf):
    """A mapping, or a list of NAME=VALUE."""

    def convert(self, node: YamlNode, field: str, context: Context) -> dict[str, str]:
        if isinstance(node.value, dict):
            return super().convert(node, field, context)
        pairs: dict[str, YamlNode] = {}
        for item in node.as_list():
            if not isinstance(item.value, str) or "=" not in item.value:
                remedy = "To copy a variable from the host, list its name under pass_env."
                context.findings.unreadable(field, item.origin, f"{field}: expected NAME=VALUE.", remedy)
                continue
            name, value = item.value.split("=", 1)
            if name in pairs:
                context.findings.unreadable(field, item.origin, f"{field}.{name} is repeated.", "Keep one.")
            else:
                pairs[name] = YamlNode(value, item.origin)
        return super().convert(YamlNode(pairs, node.origin), field, context)

    def schema(self) -> Schema:
        return {"anyOf": [super().schema(), {"type": "array", "items": {"type": "string", "pattern": "="}}]}


ENV = _Environment(VARIABLE_NAME, Scalar(str, "string", "number", "boolean", "null"))


def _split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise fault("a quote is not closed.", "Write a list, with one argument an item.") from None


class _Options(Kind):
    """A tool's own arguments, one an item. A lone string, or an item such as `--flag value`, is split."""

    def convert(self, node: YamlNode, field: str, context: Context) -> list[str]:
        words = []
        for item in node.as_list():
            text = text_of(item)
            if item is node or re.match(_FLAG_THEN_SPACE, text):
                words += _split_words(text)
            else:
                words.append(text)
        if not all(word.isprintable() for word in words):
            raise fault("an option holds a line break or a control character.", "Remove it.")
        if words and not words[0].startswith("-"):
            raise fault("the first option does not start with a dash.", "Write --flag or --flag=value.")
        for flag, word in pairwise(words):
            if re.match(_FLAG_WITH_VALUE, flag) and not word.startswith("-"):
                remedy = "Inside [ ], put an option in quotes if it holds a comma."
                raise fault(f"{flag.partition('=')[0]} has its value, but another word follows.", remedy)
        return words

    def schema(self) -> Schema:
        return {"type": ["array", "string"], "items": {"type": ["string", "number"]}}


OPTIONS = _Options()
