"""The shapes that a field can have. Each reads its value from a tree and describes it as JSON Schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ngcflow.errors import InputError, closest, fault
from ngcflow.workload.document import YamlNode
from ngcflow.workload.findings import Findings
from ngcflow.workload.typography import lookalike_remedy

Schema = dict[str, Any]
Values = dict[str, Any]


class Context(NamedTuple):
    base: str
    """The folder that relative paths start from."""
    findings: Findings


class Kind(ABC):
    @abstractmethod
    def convert(self, node: YamlNode, field: str, context: Context) -> Any:
        """The value. Raises InputError, without a place, for a fault in the node as a whole."""

    @abstractmethod
    def schema(self) -> Schema:
        """The JSON Schema of what a file may hold for it."""

    def read(self, node: YamlNode, field: str, context: Context) -> Any:
        """The value, or None once its fault is recorded."""
        context.findings.origins[field] = node.origin
        try:
            return self.convert(node, field, context)
        except InputError as error:
            for problem in error.problems:
                message = problem.message
                if field:
                    message = f"{field}: {message}"
                remedy = lookalike_remedy(node.value) or problem.remedy
                context.findings.unreadable(field, node.origin, message, remedy)
            return None


def text_of(node: YamlNode) -> str:
    if not isinstance(node.value, str):
        shape = "list" if isinstance(node.value, list) else "mapping"
        raise fault(
            f"expected one value, but found a {shape}.",
            'Put it in quotes if it starts with [ or {, or holds ": ".',
        )
    if "\0" in node.value:
        raise fault("no program can be given a NUL character.", "Remove it.")
    try:
        # JSON writes a character beyond U+FFFF as two escapes, which YAML reads one by one. This joins them.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise fault("the value is not valid UTF-8.", "Convert it, or pass it in a file.") from None


class Scalar(Kind):
    """One value, read from its text. `types` are those of JSON Schema; by default it is a string."""

    def __init__(self, parse: Callable[[str], object], *types: str, **schema: object) -> None:
        self.parse = parse
        json_type: str | list[str]
        if not types:
            json_type = "string"
        elif len(types) == 1:
            json_type = types[0]
        else:
            json_type = list(types)
        self.json = {"type": json_type, **schema}

    def convert(self, node: YamlNode, field: str, context: Context) -> object:
        return self.parse(text_of(node))

    def schema(self) -> Schema:
        return self.json


class Custom(Kind):
    """A field that has several forms, or that needs the file's folder."""

    def __init__(self, convert: Callable[[YamlNode, str, Context], object], schema: Schema) -> None:
        self.function = convert
        self.json = schema

    def convert(self, node: YamlNode, field: str, context: Context) -> object:
        return self.function(node, field, context)

    def schema(self) -> Schema:
        return self.json


class FreeForm(Custom):
    """A mapping of another tool's data, to any depth."""

    def __init__(
        self, convert: Callable[[YamlNode, str, Context], object], dotted_keys: tuple[str, ...]
    ) -> None:
        """In the mappings named by `dotted_keys` a key may hold dots, so `--set` does not split it."""
        super().__init__(convert, {"type": "object"})
        self.dotted_keys = dotted_keys


class ListOf(Kind):
    """A list, or one item without the list around it."""

    def __init__(self, item: Kind) -> None:
        self.item = item

    def convert(self, node: YamlNode, field: str, context: Context) -> list[Any]:
        items = []
        for child in node.as_list():
            item = self.item.read(child, field, context)
            if item is not None:
                context.findings.origins[field, item] = child.origin
                items.append(item)
        context.findings.origins[field] = node.origin
        return items

    def schema(self) -> Schema:
        item = self.item.schema()
        return {"anyOf": [{"type": "array", "items": item}, item]}


class MapOf(Kind):
    """A mapping whose keys are the user's own."""

    def __init__(self, key: Kind, value: Kind) -> None:
        self.key = key
        self.value = value

    def convert(self, node: YamlNode, field: str, context: Context) -> dict[Any, Any]:
        values = {}
        for name, child in entries(node).items():
            key = self.key.read(YamlNode(name, child.origin), field, context)
            if key is None:
                continue
            value = self.value.read(child, f"{field}.{name}", context)
            if value is not None:
                values[key] = value
        context.findings.origins[field] = node.origin
        return values

    def schema(self) -> Schema:
        return {"type": "object", "additionalProperties": self.value.schema()}


class Field(NamedTuple):
    kind: Kind
    meaning: str


class KeyHint(NamedTuple):
    """The remedy for an unknown key."""

    remedy: str
    meant: str | None = None
    """The field that it probably stands for. Later checks do not report that one as missing."""


def did_you_mean(*fields: str) -> KeyHint:
    choices = " or ".join(f'"{field}"' for field in fields)
    return KeyHint(f"Did you mean {choices}?", fields[0])


def _dotted(parent: str, name: str) -> str:
    if not parent:
        return name
    return f"{parent}.{name}"


class FieldSet(Kind):
    """A mapping with fixed keys. `hints` holds the remedy for keys that people bring from other tools."""

    def __init__(self, fields: Mapping[str, Field], hints: Mapping[str, str | KeyHint] | None = None) -> None:
        self.fields = fields
        self.hints = hints or {}

    def convert(self, node: YamlNode, field: str, context: Context) -> Values:
        values = {}
        for name, child in entries(node).items():
            if name not in self.fields:
                self._refuse_key(field, name, child, context.findings)
            elif not child.is_null:
                value = self.fields[name].kind.read(child, _dotted(field, name), context)
                if value is not None:
                    values[name] = value
        return values

    def kind_of(self, name: str) -> Kind | None:
        if name not in self.fields:
            return None
        return self.fields[name].kind

    def _refuse_key(self, parent: str, name: str, node: YamlNode, findings: Findings) -> None:
        # Such keys are the user's own, as for YAML anchors.
        if name.startswith("x-"):
            return
        dotted = _dotted(parent, name)
        hint = self._hint(name)
        findings.unreadable(dotted, node.origin, f'unknown key "{dotted}".', hint.remedy)
        if hint.meant:
            findings.mark_unread(_dotted(parent, hint.meant))

    def _hint(self, name: str) -> KeyHint:
        hint = lookalike_remedy(name) or self.hints.get(name.lower().replace("-", "_"))
        if isinstance(hint, KeyHint):
            return hint
        if hint:
            return KeyHint(hint)
        if "env" in self.fields and name.isupper() and name.lower() not in self.fields:
            return KeyHint(f"A variable goes under env, as in --set env.{name}=VALUE")
        match = closest(name, self.fields)
        if match:
            return did_you_mean(match)
        return KeyHint(f"The keys here are: {', '.join(self.fields)}.")

    def schema(self) -> Schema:
        return {
            "type": "object",
            "properties": {
                name: {"description": field.meaning, **field.kind.schema()}
                for name, field in self.fields.items()
            },
            "patternProperties": {"^x-": {}},
            "additionalProperties": False,
        }


def entries(node: YamlNode) -> dict[str, YamlNode]:
    if node.is_null:
        return {}
    if not isinstance(node.value, dict):
        raise fault(
            "expected a mapping.", 'Write one "key: value" on each line, with a space after the colon.'
        )
    return node.value


def merge(lower: Mapping[Any, Any], upper: Mapping[Any, Any]) -> Values:
    """Mappings merge and lists append. Anything else is replaced, a tuple included."""
    result = dict(lower)
    for key, value in upper.items():
        below = result.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            value = merge(below, value)
        elif isinstance(value, list) and isinstance(below, list):
            value = below + value
        result[key] = value
    return result
