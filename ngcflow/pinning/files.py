"""Reading many files quickly, to find the few that name a registry."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ngcflow.errors import fault
from ngcflow.inputs import read_start
from ngcflow.pinning.encoding import is_binary, is_scannable, is_wide
from ngcflow.pinning.environments import with_stages_renamed
from ngcflow.pinning.links import may_link
from ngcflow.pinning.parallel import map_in_processes
from ngcflow.pinning.skips import BINARY, Skip, unread, unreadable
from ngcflow.pinning.tree import FileGroup

T = TypeVar("T")

MAX_BYTES = 64 << 20
CHUNK_BYTES = 1 << 16
_MAX_WIDE_BYTES = 16 << 20  # It is lower, as decoding takes several copies.
_FILES_PER_BATCH = 500


class SourceFile(NamedTuple):
    path: str
    project_path: str
    content: bytes


class FilesRead(NamedTuple):
    skips: list[Skip]
    naming: list[str]
    """The real paths of those that name a registry."""
    linking: list[str]
    """The real paths of those that may include another, or give it values."""


class _BinaryFile(Exception):
    pass


class _CannotScan(Exception):
    """The file may name a registry, but cannot be scanned."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.remedy = remedy


class _TooLarge(_CannotScan):
    pass


def read_files(
    groups: Sequence[FileGroup], hosts: Sequence[str], process: Callable[[SourceFile], T]
) -> tuple[list[T], FilesRead]:
    """Call `process` on each text file that names one of `hosts`. That may happen in another process."""
    read_batch = partial(_read_batch, hosts=_encoded(hosts), process=process)
    results: list[T] = []
    read = FilesRead([], [], [])
    for batch_results, batch_read in map_in_processes(read_batch, list(_batches(groups))):
        results += batch_results
        read.skips.extend(batch_read.skips)
        read.naming.extend(batch_read.naming)
        read.linking.extend(batch_read.linking)
    return results, read


def read_whole(path: str, project_path: str, real_path: str) -> tuple[SourceFile, bool]:
    """It is empty if it is not text that can be scanned. The flag says that it is too large for that."""
    is_too_large = False
    try:
        content = _read_if_it_names(real_path, [b""])[0] or b""
    except _TooLarge:
        content = b""
        is_too_large = True
    except (_BinaryFile, _CannotScan, OSError):
        content = b""
    return SourceFile(path, with_stages_renamed(project_path, real_path), content), is_too_large


def may_name_a_registry(path: str, hosts: Sequence[str]) -> bool:
    try:
        return _read_if_it_names(path, _encoded(hosts))[0] is not None
    except _BinaryFile:
        return False
    except (_CannotScan, OSError):
        return True


def is_stream(path: str) -> bool:
    """Whether it is stdin, or a pipe such as `<(helm template .)`, whose text may be slow to come."""
    try:
        return path == "-" or stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def read_stream(path: str) -> SourceFile:
    name = "<stdin>" if path == "-" else path
    remedy = "Name the files instead."
    try:
        content = read_start(path, MAX_BYTES)
    except OSError as error:
        raise fault(f"cannot read {name}: {error.strerror}.", remedy) from None
    if len(content) > MAX_BYTES or not is_scannable(content):
        raise fault(f"{name} is not UTF-8 or UTF-16 text of at most {MAX_BYTES >> 20} MiB.", remedy)
    return SourceFile(name, "", content)


def _encoded(hosts: Sequence[str]) -> list[bytes]:
    return [host.encode() for host in hosts]


def _batches(groups: Sequence[FileGroup]) -> Iterator[list[FileGroup]]:
    """Large groups are cut up. Small ones are put together, as pre-commit names each file on its own."""
    batch = []
    size = 0
    for group in groups:
        for start in range(0, len(group.names), _FILES_PER_BATCH):
            names = group.names[start : start + _FILES_PER_BATCH]
            batch.append(group._replace(names=names))
            size += len(names)
            if size >= _FILES_PER_BATCH:
                yield batch
                batch = []
                size = 0
    if batch:
        yield batch


def _read_batch(
    batch: list[FileGroup], hosts: list[bytes], process: Callable[[SourceFile], T]
) -> tuple[list[T], FilesRead]:
    results = []
    skips = []
    naming = []
    linking = []
    for group in batch:
        for name in group.names:
            path = group.shown_prefix + name
            project_path = group.project_prefix + name
            try:
                content, start = _read_if_it_names(path, hosts)
            except _BinaryFile:
                skips.append(Skip(path, BINARY))
            except _CannotScan as error:
                skips.append(unread(path, project_path, error.reason, error.remedy))
            except OSError as error:
                skips.append(unreadable(path, project_path, error))
            else:
                if may_link(name, content or start):
                    linking.append(group.real_prefix + name)
                if content:
                    naming.append(group.real_prefix + name)
                    project_path = with_stages_renamed(project_path, naming[-1])
                    results.append(process(SourceFile(path, project_path, content)))
    return results, FilesRead(skips, naming, linking)


def _read_if_it_names(path: str, hosts: list[bytes]) -> tuple[bytes | None, bytes]:
    """The content of the file, or None if it names none of `hosts`, and its first chunk."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        content = start = os.read(descriptor, CHUNK_BYTES)
        if is_binary(content):
            raise _BinaryFile
        wide = is_wide(content)
        if len(content) == CHUNK_BYTES:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise _CannotScan("not a plain file", "Copy it to one.")
            if not _rest_names_any(descriptor, 0, hosts, wide):
                return None, start
            content = _read_large(descriptor, hosts, wide)
        elif not _names_any(content, hosts, wide):
            return None, start
    finally:
        os.close(descriptor)
    if not is_scannable(content):
        raise _CannotScan("not UTF-8, or UTF-16 with a byte-order mark", "Save it as UTF-8.")
    return content, start


def _read_large(descriptor: int, hosts: list[bytes], wide: bool) -> bytes:
    size = os.fstat(descriptor).st_size
    limit = _MAX_WIDE_BYTES if wide else MAX_BYTES
    with open(descriptor, "rb", closefd=False) as file:
        file.seek(0)
        content = file.read(min(size, limit))
    if size <= limit:
        return content
    # A script may carry an archive of any size, which starts before its first zero byte.
    first_zero = content.find(0)
    if wide or first_zero < 0 or _rest_names_any(descriptor, first_zero, hosts, wide):
        raise _TooLarge(f"larger than {limit >> 20} MiB", "Split it.")
    return content[: first_zero + 1]


def _rest_names_any(descriptor: int, at: int, hosts: list[bytes], wide: bool) -> bool:
    """Search the file from `at` on, without holding it in memory."""
    overlap = 4 * max(len(host) for host in hosts)
    while True:
        chunk = os.pread(descriptor, CHUNK_BYTES, at)
        if _names_any(chunk, hosts, wide):
            return True
        if len(chunk) <= overlap:
            return False
        at += len(chunk) - overlap


def _names_any(chunk: bytes, hosts: list[bytes], wide: bool) -> bool:
    if wide:
        chunk = chunk.replace(b"\0", b"")
    return any(map(chunk.__contains__, hosts))  # A generator is slower, and this is asked of every file.
