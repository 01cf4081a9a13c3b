"""A sweep's points: one for each combination of its values. `run` and `bench run` share this."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from ngcflow.errors import closest
from ngcflow.images.reference import ImageRef
from ngcflow.redaction import is_secret, without_secrets
from ngcflow.workload.export import workload_fields
from ngcflow.workload.findings import Findings
from ngcflow.workload.image_field import IMAGE_FILES
from ngcflow.workload.overrides import Override
from ngcflow.workload.workload import Workload, read_workload
from ngcflow.workload.workload_fields import WORKLOAD

MAX_POINTS = 2000
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_CAPITALS = re.compile(r"[A-Z][A-Z0-9_]*")
_BARE_TAG = re.compile(r"\w[\w.-]*(@sha256:\w+)?")


@dataclass(frozen=True)
class Sweep:
    """Its points are numbered from 0, and the last key varies fastest."""

    values: Mapping[str, Sequence[str]]
    """By each key as the user wrote it."""

    @property
    def size(self) -> int:
        return prod(map(len, self.values.values()))

    def stride(self, key: str) -> int:
        """How many points in a row have the same value of this key."""
        keys = list(self.values)
        later = keys[keys.index(key) + 1 :]
        return prod(len(self.values[other]) for other in later)

    def point(self, index: int) -> dict[str, str]:
        return {key: values[index // self.stride(key) % len(values)] for key, values in self.values.items()}


def field_of(key: str, workload: Workload) -> str:
    """A name in capitals, or one in `env`, is the workload's own parameter."""
    if key in workload.env or _CAPITALS.fullmatch(key):
        return f"env.{key}"
    return key


def variable_of(key: str, workload: Workload) -> str | None:
    block, dot, name = field_of(key, workload).partition(".")
    if block == "env" and dot:
        return name
    return None


def fault_of(key: str, values: Sequence[str], workload: Workload) -> tuple[str, str] | None:
    """Why no sweep can have this key, and the remedy."""
    field = field_of(key, workload)
    name = field.removeprefix("env.")
    shown = {without_secrets(value) for value in values}
    if any(is_secret(name, value) for value in values) or len(shown) < len(set(values)):
        return f"{key} looks like a secret, and a sweep's values are printed.", "List it under secrets."
    if field.partition(".")[0] not in WORKLOAD.fields:
        variable = re.sub(r"[^A-Z0-9]+", "_", key.upper()).lstrip("_0123456789") or "VALUE"
        example = f"--sweep {variable}=A,B -- python train.py {key}={{{variable}}}"
        message = f'"{key}" is neither a field of a workload nor a variable, whose name is in capitals.'
        remedy = f"For an argument, sweep a variable and name it in the command:  {example}"
        match = closest(key, WORKLOAD.fields)
        if match:
            remedy = f'Did you mean "{match}"?\n{remedy}'
        return message, remedy
    if field.startswith("env.") and not re.fullmatch(NAME, name):
        return f'"{name}" is not the name of a variable.', "Use letters, digits and _."
    return None


def with_settings(base: Workload, settings: Mapping[str, str]) -> Workload:
    """Raises InputError for a value that its field cannot take."""
    if not settings:
        return base
    changes = []
    for key, value in settings.items():
        field = field_of(key, base)
        changes.append(Override(field, full_value(field, value, base), "the sweep"))
    findings = Findings()
    changed = read_workload(workload_fields(base), changes, findings)
    findings.raise_errors()
    if isinstance(base.image, ImageRef) and changed.image == replace(base.image, digest=None):
        changed = replace(changed, image=base.image)  # A tag keeps the digest that it was fixed to.
    fields = {change.key for change in changes}
    origins = dict(base._origins)
    origins.update(item for item in changed._origins.items() if item[0] in fields)
    return replace(changed, folder=base.folder, _origins=origins)


def full_value(field: str, value: str, base: Workload) -> str:
    """In a sweep of images, a bare tag is one of the workload's own repository."""
    is_tag = field == "image" and _BARE_TAG.fullmatch(value) and not value.endswith(IMAGE_FILES)
    if is_tag and isinstance(base.image, ImageRef):
        return f"{base.image.name}:{value}"
    return value


def split_at_placeholders(word: str, keys: Iterable[str]) -> list[str]:
    """Text and keys in turn, with text at both ends. `${KEY}` is a shell's, and so is text."""
    by_name = {key.removeprefix("env."): key for key in keys}
    if not by_name:
        return [word]
    names = "|".join(map(re.escape, by_name))
    pieces = re.split(rf"(?<!\$)\{{(?:env\.)?({names})\}}", word)
    pieces[1::2] = [by_name[name] for name in pieces[1::2]]
    return pieces


def with_arguments(workload: Workload, settings: Mapping[str, str]) -> Workload:
    """With the values in place of each {KEY} in a command that is a list."""
    if not isinstance(workload.command, tuple):
        return workload
    words = []
    for word in workload.command:
        pieces = split_at_placeholders(word, settings)
        pieces[1::2] = [settings[key] for key in pieces[1::2]]
        words.append("".join(pieces))
    return replace(workload, command=tuple(words))
