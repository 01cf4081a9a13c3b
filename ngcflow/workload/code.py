"""Reading a small code folder, for targets that must carry it along."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from ngcflow.gitignore import Rules
from ngcflow.workload.findings import Findings

# A ConfigMap holds 1 MiB. The rest is for base64 and for the files' names.
MAX_BYTES = 700 * 1024
MAX_FILES = 1000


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
        for path in _walk(root, Rules.above(root)):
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


def _walk(folder: str, rules: Rules) -> Iterator[str]:
    rules = rules.entering(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name.startswith(".") or entry.name == "__pycache__" or rules.ignore(entry.path, is_folder):
            continue
        yield from _walk(entry.path, rules) if is_folder else [entry.path]
