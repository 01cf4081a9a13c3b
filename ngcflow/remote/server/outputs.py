"""Listing and reading a job's output, on the machine that has it."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Iterator
from typing import NamedTuple

from ngcflow.errors import NotFound, Problem, fault
from ngcflow.jobs import commands
from ngcflow.jobs.code.listing import LEFT_OUT
from ngcflow.jobs.code.not_code import is_a_log
from ngcflow.jobs.states import Job
from ngcflow.remote.manifests import BLOCK, SentFile
from ngcflow.workload import paths


class OutputListing(NamedTuple):
    job: Job
    base: str
    files: dict[str, SentFile]
    """By their paths from `base`, with parents first."""
    unreadable: dict[str, str]
    """Each folder that cannot be listed, with the reason."""


def list_output(name: str, path: str | None) -> OutputListing:
    (job,) = commands.list_jobs(name)
    inner, folders = _folders_for(job, path or ".")
    base = os.path.commonpath(folders)
    starts = [os.path.normpath(os.path.join(folder, inner)) for folder in folders]
    starts = [start for start in starts if os.path.lexists(start)]
    in_one_copy = os.path.normpath(os.path.join(base, inner))
    if not starts and os.path.lexists(in_one_copy) and in_one_copy.startswith(tuple(folders)):
        starts = [in_one_copy]
    if not starts:
        raise NotFound(
            Problem(f"there is no {in_one_copy}.", f"To see the job's state:  ngcflow status {job.id}")
        )
    listing = OutputListing(job, base, {}, {})
    for start in starts:
        for found, facts in _walk(start, listing):
            link = os.readlink(found) if stat.S_ISLNK(facts.st_mode) else ""
            listing.files[os.path.relpath(found, base)] = SentFile(
                facts.st_mode, facts.st_size, facts.st_mtime_ns, link
            )
    return listing


def _folders_for(job: Job, path: str) -> tuple[str, list[str]]:
    """The path from each of the job's folders, and those: for an array, one for each copy."""
    inner = posixpath.normpath(path)
    if f"{inner}/".startswith(f"{paths.CODE}/"):
        if not job.code:
            raise fault(f"job {job.id} has no code.")
        return posixpath.relpath(inner, paths.CODE), [job.code.path]
    if f"{inner}/".startswith(f"{paths.OUTPUT}/"):
        inner = posixpath.relpath(inner, paths.OUTPUT)
    if inner.partition("/")[0] in ("", "..") or "\0" in inner:
        raise fault(
            f'"{path}" is not a path in the job\'s output.',
            "Write one such as checkpoints/last.pt, or /code/FILE.",
        )
    outputs = sorted({copy.output for copy in job.copies if copy.output})
    if not outputs and job.output:
        outputs = [job.output]
    if not outputs:
        remedy = f"For what it printed:  ngcflow logs {job.id}"
        if job.code:
            remedy += f"\nFor what it wrote beside its code:  ngcflow get {job.id} /code"
        raise fault(f"job {job.id} has no output folder.", remedy)
    if "${" in outputs[0]:
        raise fault(
            f"the output of job {job.id} is {outputs[0]}, which has a variable that only the job knows."
        )
    return inner, outputs


def _walk(start: str, listing: OutputListing) -> Iterator[tuple[str, os.stat_result]]:
    """Only at the start is a link followed: it may be the one that is asked for, as `latest` often is."""
    waiting = [start]
    while waiting:
        path = waiting.pop()
        try:
            facts = os.stat(path, follow_symlinks=path == start and os.path.exists(path))
            if stat.S_IFMT(facts.st_mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                yield path, facts
            if stat.S_ISDIR(facts.st_mode):
                waiting += [
                    f"{path}/{name}"
                    for name in sorted(os.listdir(path), reverse=True)
                    if name not in LEFT_OUT
                ]
        except FileNotFoundError:
            pass
        except OSError as error:
            listing.unreadable[os.path.relpath(path, listing.base)] = str(error.strerror)


def read_block(path: str, position: int, listed: SentFile) -> bytes | str:
    """Or the reason why not, as blocks of two versions must not be joined. A log only grows."""
    try:
        with open(path, "rb") as file:
            file.seek(position)
            block = file.read(min(BLOCK, listed.size - position))
            facts = os.fstat(file.fileno())
    except OSError as error:
        return str(error.strerror)
    has_grown = is_a_log(os.path.basename(path)) and facts.st_size > listed.size
    if has_grown or (facts.st_size, facts.st_mtime_ns) == (listed.size, listed.modified):
        return block
    return "it keeps changing"
