"""What a project asks of its references: ngcflow.toml, or [tool.ngcflow] in pyproject.toml."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ngcflow.errors import InputError, Problem, closest
from ngcflow.gitignore import Rules
from ngcflow.image import grammar
from ngcflow.image.reference import NGC, is_host
from ngcflow.pinning.rules import RULES

FORMAT = 1
INCLUDABLE = ("comments", "docs", "tests")
_LEVELS = ("error", "warning", "off")
_KEYS: dict[str, tuple[type, str]] = {
    "version": (int, "1"),
    "require-digest": (bool, "true"),
    "include": (list, '["docs"]'),
    "exclude": (list, '["third_party/"]'),
    "allow": (list, '["nvcr.io/my-org/*"]'),
    "registries": (list, '["ghcr.io"]'),
    "baseline": (str, '"ngcflow-baseline.json"'),
    "rules": (dict, '{ moving-tag = "error" }'),
}


class Policy(NamedTuple):
    require_digest: bool = False
    include: tuple[str, ...] = ()
    exclude: Rules = Rules()
    allow: tuple[str, ...] = ()
    hosts: tuple[str, ...] = (NGC,)
    baseline: str | None = None
    levels: Mapping[str, str] = {}

    def is_live(self, context: str) -> bool:
        return context == "code" or context in self.include

    def allows(self, image: str) -> bool:
        name = re.sub(r"(/[^/:@]*)[:@][^/]*$", r"\1", image) if self.allow else ""
        return any(fnmatchcase(image, glob) or fnmatchcase(name, glob) for glob in self.allow)


def load_policy(
    paths: Sequence[str],
    config: str | None,
    *,
    include: Iterable[str],
    registries: Iterable[str],
    exclude: Iterable[str],
) -> Policy:
    """The nearest one above `paths`, with what the caller adds to it."""
    path, table = (config, _read(config) or {}) if config else _find(paths)
    if path and (problems := _faults(table)):
        raise InputError(
            *(Problem(message, remedy, path, _line_of(key, path), key) for key, message, remedy in problems)
        )
    added = {"include": list(include), "registries": list(registries)}
    if problems := _faults(added):
        raise InputError(*(Problem(message, remedy) for _, message, remedy in problems))
    folder = os.path.dirname(os.path.realpath(path)) if path else os.getcwd()
    return Policy(
        require_digest=table.get("require-digest", False),
        include=(*table.get("include", ()), *added["include"]),
        exclude=Rules()
        .adding(folder, table.get("exclude", ()))
        .adding(_common_folder(paths, os.getcwd()), exclude),
        allow=tuple(table.get("allow", ())),
        hosts=tuple(dict.fromkeys([NGC, *table.get("registries", ()), *added["registries"]])),
        baseline=os.path.relpath(os.path.join(folder, table["baseline"])) if "baseline" in table else None,
        levels=table.get("rules", {}),
    )


def _common_folder(paths: Sequence[str], preferred: str | None = None) -> str:
    """`preferred`, if it holds all the paths."""
    folders = (path if os.path.isdir(path) else os.path.dirname(path) for path in paths or ["."])
    common = os.path.commonpath([os.path.realpath(folder or ".") for folder in folders])
    return preferred if preferred and os.path.commonpath([common, preferred]) == preferred else common


def _find(paths: Sequence[str]) -> tuple[str | None, dict[str, Any]]:
    folder = _common_folder(paths)
    while True:
        for name in ("ngcflow.toml", "pyproject.toml"):
            path = os.path.relpath(os.path.join(folder, name))
            if os.path.isfile(path) and (table := _read(path)) is not None:
                return path, table
        if os.path.exists(os.path.join(folder, ".git")) or folder == os.path.dirname(folder):
            return None, {}
        folder = os.path.dirname(folder)


def _text(path: str) -> str:
    from ngcflow.pinning.scan.document import narrowed

    try:
        with open(path, "rb") as file:
            return narrowed(file.read(1 << 20)).decode("utf-8-sig", "replace")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not text")
        raise InputError(Problem(f"cannot read it: {reason}.", "Check the policy file.", path)) from None


def _read(path: str) -> dict[str, Any] | None:
    """None for a pyproject.toml that does not speak of ngcflow."""
    text, is_shared = _text(path), os.path.basename(path) == "pyproject.toml"
    if is_shared and not re.search(r"(?m)^\s*(\[\s*)?(tool\.)?ngcflow\b", text):
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        message = f"it is not valid TOML: {str(error).partition(' (at ')[0]}."
        has_curly_quotes = re.search("[\u2018\u2019\u201c\u201d]", text)
        remedy = "Text needs straight quotes." if has_curly_quotes else 'Write each line as key = "value".'
        raise InputError(Problem(message, remedy, path, (line and int(line[1])) or None)) from None
    tool = document.get("tool")
    if isinstance(tool, dict) and isinstance(tool.get("ngcflow"), dict):
        return dict(tool["ngcflow"])
    return None if is_shared else document


def _faults(table: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The key, the message and the remedy of each."""
    faults = []
    for key, value in table.items():
        if key not in _KEYS:
            faults.append((key, f'unknown key "{key}".', _choices(key, _KEYS)))
            continue
        kind, example = _KEYS[key]
        items = (
            list(value.values() if isinstance(value, dict) else value)
            if isinstance(value, list | dict)
            else []
        )
        if type(value) is not kind or not all(isinstance(item, str) for item in items) or value == "":
            faults.append(
                (key, f"{key}: that is not the kind of value that it takes.", f"Write {key} = {example}")
            )
        elif key == "version" and value != FORMAT:
            faults.append((key, f"version {value} of the policy format is not known.", "Upgrade ngcflow."))
        elif key == "include":
            faults += [
                (key, f'cannot include "{item}".', _choices(item, INCLUDABLE))
                for item in items
                if item not in INCLUDABLE
            ]
        elif key == "registries":
            bad = [item for item in items if grammar.check_registry(item) or not is_host(item)]
            faults += [
                (key, "a registry is a host name, with an optional port.", "Write it as in ghcr.io")
            ] * bool(bad)
        elif key == "rules":
            assert isinstance(value, dict)
            faults += [
                (rule, f'there is no rule "{rule}".', _choices(rule, RULES))
                for rule in value
                if rule not in RULES
            ]
            faults += [
                (rule, f'"{level}" is not a level.', _choices(level, _LEVELS))
                for rule, level in value.items()
                if level not in _LEVELS
            ]
    return faults


def _choices(word: str, choices: Iterable[str]) -> str:
    match = closest(word, choices)
    return f'Did you mean "{match}"?' if match else f"Choose from: {', '.join(choices)}."


def _line_of(key: str, path: str) -> int | None:
    text = _text(path)
    found = re.compile(rf"(?<![\w-]){re.escape(key)}\"?\s*=").search(text, max(text.find("[tool.ngcflow"), 0))
    return text.count("\n", 0, found.start()) + 1 if found else None
