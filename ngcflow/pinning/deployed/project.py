"""The files among which a value is followed: those that were named, and the rest of their project."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property

from ngcflow.compose_variables import parse_dotenv
from ngcflow.pinning.deployed.traced import FileOffset, TooMuchText, replaced, written_at
from ngcflow.pinning.files import FilesRead, SourceFile, read_files, read_whole
from ngcflow.pinning.links import PATHS_OF_TOOLS, is_configuration, may_be_read_with_others
from ngcflow.pinning.policy import Policy
from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.filekinds import Context
from ngcflow.pinning.tree import FileGroup, FileTree
from ngcflow.redaction import SHAPE_ANYWHERE, is_secret

UNKNOWN = "*"
"""What stands for an unknown part of a path."""
_MAX_MATCHES = 50
_PARTS_OF_AN_IMAGE = ("IMAGE", "REGISTRY", "REPO", "REPOSITORY", "TAG", "VERSION", "DIGEST")
_MAX_BYTES_AROUND = 4 << 20


class ProjectFiles:
    """Every path here is a real one. Nothing is read that a check of the whole project would not read."""

    def __init__(self, tree: FileTree, read: FilesRead, policy: Policy, *, edits: bool) -> None:
        """`read` is what reading the `tree` has found."""
        self.hosts = policy.hosts
        self._mirrors = policy.mirrors
        self.edits = edits
        """Whether every use of a value is wanted, and not only those in images."""
        self.naming = set(read.naming)
        """The files that name a registry."""
        self.linking = set(read.linking)
        """The files that may include another, or give it values."""
        self.over_the_limits: set[str] = set()
        self.not_parsed: set[str] = set()
        """The files of values that their tool would refuse."""
        others = _surroundings(tree)
        if others:
            around = read_files([_worth_reading(group) for group in others], self.hosts, bool)[1]
            self.naming.update(around.naming)
            self.linking.update(around.linking)
        self._all_groups = [*others, *tree.groups]
        self._unnamed = {group.real_prefix + name for group in others for name in group.names}
        self._sources: dict[str, SourceFile] = {}
        self._too_large: set[str] = set()
        self._documents: dict[str, Document] = {}

    @cached_property
    def _groups(self) -> dict[str, FileGroup]:
        """By the path of each file. Most checks do without it."""
        return {group.real_prefix + name: group for group in self._all_groups for name in group.names}

    @contextmanager
    def within_limits(self, path: str) -> Iterator[None]:
        """What is over a limit is left undone, and reported at the file."""
        try:
            yield
        except (TooMuchText, RecursionError):
            self.over_the_limits.add(path)

    def may_hold_linked_images(self) -> bool:
        return bool(self.naming) and bool(self.linking or self.holding(*PATHS_OF_TOOLS))

    def __contains__(self, path: str) -> bool:
        return path in self._groups

    def is_named(self, path: str) -> bool:
        return path not in self._unnamed

    def any_is_named(self, paths: Iterable[str]) -> bool:
        return not self._unnamed.issuperset(paths)

    def matter(self, paths: Iterable[str], *, share: bool = True) -> bool:
        """Whether it is worth putting these files together. They may `share` a variable with others."""
        files = set(paths)
        return self.any_is_named(files) and ((self.edits and share) or not self.naming.isdisjoint(files))

    def names_a_registry(self, text: str) -> bool:
        return any(host in text for host in self.hosts)

    def ending_with(self, *endings: str) -> list[str]:
        return self.holding(*(f"{ending}\0" for ending in endings))

    def holding(self, *parts: str) -> list[str]:
        """The files whose paths have one of these texts in them."""
        lines = self._listing
        paths = set()
        for part in parts:
            at = lines.find(part)
            while at >= 0:
                end = lines.index("\0", at)
                paths.add(lines[lines.rfind("\0", 0, at) + 1 : end])
                at = lines.find(part, end)
        return sorted(paths)

    @cached_property
    def _listing(self) -> str:
        """One text is searched far more quickly than many."""
        groups = [group for group in self._all_groups if group.names]
        return "".join(
            group.real_prefix + f"\0{group.real_prefix}".join(group.names) + "\0" for group in groups
        )

    def in_folder(self, folder: str) -> list[str]:
        return [path for path in self.below(folder) if path.rfind("/") == len(folder)]

    def below(self, folder: str) -> list[str]:
        # A zero sorts right after a slash.
        return self._paths[bisect_left(self._paths, f"{folder}/") : bisect_left(self._paths, f"{folder}0")]

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self._groups)

    def at(self, folder: str, written: str) -> str | None:
        """The file that a path names from a folder."""
        if "\0" in written:
            return None
        path = os.path.normpath(os.path.join(folder, os.fsdecode(written.encode("latin-1", "replace"))))
        if path not in self._groups and os.path.isfile(path):
            path = os.path.realpath(path)
        if path in self._groups:
            return path
        return None

    def find(self, written: str, near: str) -> list[str]:
        """The files that a command in the folder `near` may mean. It may be run from a folder above.

        An unknown start is taken for such a folder, and an unknown part of a name for any text.
        """
        while written.startswith(UNKNOWN + "/"):
            written = written[2:].lstrip("/")
        name = os.path.basename(written)
        if not written.strip(UNKNOWN + "./") or written.startswith(("/", "~")) or name == UNKNOWN:
            return []
        for folder in self.folders_above(near):
            if UNKNOWN in written:
                found = self._matching(os.path.normpath(os.path.join(folder, written)))
            else:
                found = list(filter(None, [self.at(folder, written)]))
            if found:
                return found
        return []

    def folders_above(self, folder: str) -> Iterator[str]:
        """The folder itself comes first."""
        while folder.startswith(self._top):
            yield folder
            if folder == os.path.dirname(folder):
                return
            folder = os.path.dirname(folder)

    @cached_property
    def _top(self) -> str:
        return os.path.commonpath({group.real_prefix for group in self._all_groups})

    def _matching(self, pattern: str) -> list[str]:
        fixed = os.path.dirname(pattern.partition(UNKNOWN)[0])
        depth = pattern.count("/")
        found = [
            path for path in self.below(fixed) if path.count("/") == depth and fnmatchcase(path, pattern)
        ]
        return found[:_MAX_MATCHES]

    def shown(self, path: str) -> str:
        if not self.is_named(path):
            return os.path.relpath(path)
        group = self._groups[path]
        return group.shown_prefix + group.name_of(path)

    def source(self, path: str) -> SourceFile:
        """It is empty if it cannot be read."""
        if path not in self._sources:
            group = self._groups[path]
            project_path = group.project_prefix + group.name_of(path)
            self._sources[path], is_too_large = read_whole(self.shown(path), project_path, path)
            if is_too_large:
                self._too_large.add(path)
        return self._sources[path]

    def document(self, path: str) -> Document:
        if path not in self._documents:
            source = self.source(path)
            self._documents[path] = Document(source.project_path, source.content, self.hosts, self._mirrors)
        return self._documents[path]

    def context(self, path: str) -> Context:
        return self.document(path).context

    def text(self, path: str) -> str:
        """It is traced."""
        doc = self.document(path)
        if path in self._too_large:  # A tag may be in it, and the scan of the tree looks only for registries.
            self.over_the_limits.add(path)
        text = written_at(doc.text, FileOffset(path, 0))
        if doc.kind == "env":
            return _without_secrets(text)
        return text

    def document_of(self, path: str, text: str) -> Document:
        """For a text that stands for the file."""
        content = text.encode("latin-1", "replace")
        return Document(self.document(path).path, content, self.hosts, self._mirrors)


def _without_secrets(dotenv: str) -> str:
    """A secret is left to the caller, as an image that was made with it would be printed."""
    changes = []
    for entry in parse_dotenv(dotenv):
        if not entry.template or entry.name.upper().endswith(_PARTS_OF_AN_IMAGE):
            continue
        if is_secret(entry.name, entry.template) or re.match(SHAPE_ANYWHERE, entry.template):
            changes.append((entry.start, entry.end, f"${{{entry.name}}}"))
    return replaced(dotenv, changes)


def _surroundings(tree: FileTree) -> list[FileGroup]:
    if not any(may_be_read_with_others(name) for group in tree.groups for name in group.names):
        return []
    groups = []
    for group in tree.surroundings():
        groups.append(group._replace(names=[name for name in group.names if may_be_read_with_others(name)]))
    return groups


def _worth_reading(group: FileGroup) -> FileGroup:
    """What was not named may be a data set."""
    names = []
    for name in filter(is_configuration, group.names):
        with suppress(OSError):
            if os.lstat(group.real_prefix + name).st_size <= _MAX_BYTES_AROUND:
                names.append(name)
    return group._replace(names=names)
