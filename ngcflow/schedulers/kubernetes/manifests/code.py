"""Reading a code folder, for targets that must carry it along."""

from __future__ import annotations

import os
import shlex
import stat
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from ngcflow.errors import printable
from ngcflow.gitignore import IgnoreRules
from ngcflow.schedulers.kubernetes.manifests import credentials
from ngcflow.workload.findings import Findings
from ngcflow.workload.units import MIB

STORAGE_REMEDY = (
    "Or name the claim that holds it in the site:  kubernetes: {volumes: {FOLDER: {pvc: NAME}}}\n"
    "Or, if every node has the folder:  kubernetes: {host_paths: true}"
)
# Before compression. It is all held in memory.
_MAX_BYTES = 256 * MIB
_MAX_FILES = 50_000
_MAX_NAMED = 10
# No other target's job gets these either.
_NEVER_CODE = ("__pycache__", ".ngcflow")
# They are large, and of no use in a pod. A repository's settings may also hold a login.
_OF_TOOLS = (".git", ".hg", ".svn", ".venv", ".tox", ".nox", ".pixi", ".conda", ".idea", ".vscode")


class CodeFile(NamedTuple):
    """Its repr goes into the checksum in the ConfigMap's name."""

    path: str
    content: bytes
    executable: bool


def read_code(folder: str, findings: Findings, *, snapshot: str | None = None) -> list[CodeFile]:
    """Its files, or its snapshot's, that are not ignored by git and cannot be secret, in a fixed order."""
    files: list[CodeFile] = []
    room = _MAX_BYTES
    root = os.path.realpath(snapshot or folder)
    try:
        rules = IgnoreRules()
        if not snapshot:
            rules = IgnoreRules.above(root)
        listing = _Listing(root, os.path.realpath(folder))
        listing.add_folder("", rules)
        _note_left_out(listing, findings)
        modes_are_chosen = _modes_are_chosen(listing.paths)
        for path in listing.paths:
            name = os.path.relpath(path, root)
            if not _is_plain_file(path, root) or not name.isprintable():
                findings.note("code", f"code: {name} is left out, as it is not a plain file of this folder.")
                continue
            with open(path, "rb") as file:
                status = os.fstat(file.fileno())
                mode = status.st_mode
                content = file.read() if status.st_size <= room else b""
            code = CodeFile(name, content, bool(mode & stat.S_IXUSR))
            if _is_private(mode) and (modes_are_chosen or credentials.is_named_as_secret(name, content)):
                message = f"code: {name} is left out, as only you may read it. Others can read a ConfigMap."
                original = shlex.quote(os.path.join(os.path.realpath(folder), name))
                findings.note("code", message, f"If it is no secret:  chmod go+r {original}")
                continue
            # A link has the content of its target, so it is judged by that name too.
            if any(credentials.holds_key(known_as, content) for known_as in {name, _target_of(path, root)}):
                _report_key(code, findings)
                continue
            files.append(code)
            room -= max(status.st_size, len(content))
            if room < 0 or len(files) > _MAX_FILES:
                limits = f"{_MAX_BYTES // MIB} MiB or {_MAX_FILES:,} files"
                findings.error("code", *too_big(files, f"{name} takes it over {limits}"))
                return []
    except OSError as error:
        findings.error(
            "code", f"code: cannot read {error.filename}: {error.strerror}.", f"Check it. {STORAGE_REMEDY}"
        )
    return files


def too_big(files: list[CodeFile], excess: str) -> tuple[str, str]:
    """An error and its remedy."""
    sizes: Counter[str] = Counter()
    for file in files:
        sizes[file.path.partition("/")[0]] += len(file.content)
    largest = [f"{name} ({size // MIB} MiB)" for name, size in sizes.most_common(3) if size >= MIB]
    remedy = "List large files in .gitignore."
    if largest:
        remedy += f" It has {', '.join(largest)}."
    return f"code is too big to travel in a manifest: {excess}.", f"{remedy}\n{STORAGE_REMEDY}"


def _is_private(mode: int) -> bool:
    return not mode & (stat.S_IRGRP | stat.S_IROTH)


def _modes_are_chosen(paths: list[str]) -> bool:
    """Whether a private mode was chosen. Under umask 077, and in a folder made under it, all have one."""
    umask = os.umask(0o077)
    os.umask(umask)
    if _is_private(~umask):
        return False
    return any(os.path.isfile(path) and not _is_private(os.stat(path).st_mode) for path in paths)


def _report_key(code: CodeFile, findings: Findings) -> None:
    """Leaving out a program is an error: the job would fail without it, and only after the queue."""
    remedy = "Give the key by name under secrets, and read it from that variable."
    if credentials.is_program(code.path, code.content) and not credentials.is_hidden(code.path):
        message = f"code: {code.path} holds a key or a token, and others can read a ConfigMap."
        findings.error("code", message, f"{remedy} If the job does not need the file, list it in .gitignore.")
    else:
        findings.note("code", f"code: {code.path} is left out, as it seems to hold a secret.", remedy)


def _target_of(path: str, root: str) -> str:
    return os.path.relpath(os.path.realpath(path), root)


def _is_plain_file(path: str, root: str) -> bool:
    """A link may lead to a data set or a key, so only one to a file that could travel is followed."""
    for name in _target_of(path, root).split(os.sep):
        if name in ("..", *_NEVER_CODE, *_OF_TOOLS) or credentials.is_known_store(name):
            return False
    return os.path.isfile(path)


class _Listing:
    """Sorts what is under `root`, which is the folder `source` or a snapshot of it."""

    def __init__(self, root: str, source: str) -> None:
        self._root = root
        self._source = source
        self.paths: list[str] = []
        self.ignored: list[str] = []
        self.credentials: list[str] = []

    def add_folder(self, inside: str, rules: IgnoreRules) -> None:
        folder = os.path.normpath(os.path.join(self._root, inside))
        rules = rules.entering(folder)
        entries = {entry.name: entry for entry in os.scandir(folder)}
        names = set(entries)
        if self._source != self._root:
            # A snapshot lacks what git ignores, and may outlast its source.
            with suppress(OSError):
                names.update(os.listdir(os.path.join(self._source, inside)))

        for name in sorted(names.difference(_NEVER_CODE)):
            entry = entries.get(name)
            path = os.path.join(inside, name)
            is_folder = entry is not None and entry.is_dir(follow_symlinks=False)
            if credentials.is_known_store(name):
                self.credentials.append(path)
            elif entry is None or name in _OF_TOOLS or rules.ignore(entry.path, is_folder):
                self.ignored.append(path)
            elif is_folder:
                self.add_folder(path, rules)
            else:
                self.paths.append(entry.path)


def _note_left_out(listing: _Listing, findings: Findings) -> None:
    if listing.ignored:
        names = _first_of(listing.ignored)
        findings.note("code", f"code: these stay behind, as git ignores them or a tool owns them: {names}.")
    if listing.credentials:
        names = _first_of(listing.credentials)
        message = (
            f"code: these look like credentials, and stay behind, as others can read a ConfigMap: {names}."
        )
        remedy = "If the job needs one, give its values under env and secrets. If it is no secret, rename it."
        findings.note("code", message, remedy)


def _first_of(paths: list[str]) -> str:
    names = ", ".join(map(printable, paths[:_MAX_NAMED]))
    if len(paths) > _MAX_NAMED:
        names += f" and {len(paths) - _MAX_NAMED} more"
    return names
