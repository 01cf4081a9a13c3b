"""Reading a small code folder, for targets that must carry it along."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ngcflow.workload.findings import Findings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# A ConfigMap holds 1 MiB. The rest is for base64 and for the files' names.
MAX_BYTES = 700 * 1024
MAX_FILES = 1000

_Rules = list[tuple[str, "GitIgnoreSpec"]]


class CodeFile(NamedTuple):
    path: str
    content: bytes
    executable: bool


def read_code(folder: str, remedy: str, findings: Findings) -> list[CodeFile]:
    """The files under `folder` that are neither hidden nor ignored by git, in a fixed order."""
    files: list[CodeFile] = []
    room = MAX_BYTES
    root = os.path.realpath(folder)
    try:
        for path in _walk(root, _inherited_rules(root)):
            name = os.path.relpath(path, root)
            if not _travels(path, root) or not name.isprintable():
                findings.note("code", f"code: {name} is left out, as it is not a plain file of this folder.")
                continue
            with open(path, "rb") as file:
                files.append(CodeFile(name, file.read(room + 1), bool(os.stat(path).st_mode & stat.S_IXUSR)))
            room -= len(files[-1].content)
            if room < 0 or len(files) > MAX_FILES:
                limits = f"{MAX_BYTES // 1024} KiB or {MAX_FILES} files"
                message = f"code: {folder} is too big for a ConfigMap: {name} takes it over {limits}."
                findings.error("code", message, f"List large files in .gitignore. {remedy}")
                break
    except OSError as error:
        findings.error(
            "code", f"code: cannot read {error.filename}: {error.strerror}.", f"Check it. {remedy}"
        )
    return files


def _travels(path: str, root: str) -> bool:
    """A link may lead to a data set or a key, so only one to a visible file of the folder is followed."""
    inside = os.path.relpath(os.path.realpath(path), root)
    return os.path.isfile(path) and not any(part.startswith(".") for part in inside.split(os.sep))


def _walk(folder: str, rules: _Rules) -> Iterator[str]:
    rules = rules + _rules_in(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        is_folder = entry.is_dir(follow_symlinks=False)
        if (
            entry.name.startswith(".")
            or entry.name == "__pycache__"
            or _ignored(entry.path, is_folder, rules)
        ):
            continue
        yield from _walk(entry.path, rules) if is_folder else [entry.path]


def _ignored(path: str, is_folder: bool, rules: _Rules) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(os.path.relpath(path, folder) + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False


def _rules_in(folder: str, name: str = ".gitignore") -> _Rules:
    path = os.path.join(folder, name)
    if not os.path.isfile(path):
        return []
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = [line for line in file.read().splitlines() if line and not line.startswith("#")]
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    try:
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except ValueError:
        raise OSError(0, "it holds a pattern that is not valid", path) from None


def _inherited_rules(folder: str) -> _Rules:
    """The rules of the folders above, up to the top of the git repository; none outside a repository."""
    above: list[str] = []
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return []
        folder = os.path.dirname(folder)
        above.insert(0, folder)
    return _rules_in(folder, ".git/info/exclude") + [rule for parent in above for rule in _rules_in(parent)]
