"""Which code a job runs."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from ngcflow.errors import printable
from ngcflow.jobs.record import Record
from ngcflow.workload.frozen import ONLY_COPY, Frozen


@dataclass(frozen=True)
class JobCode:
    path: str
    """The job's own folder while there is one, and else its snapshot. For a live job it is `source`."""
    commit: str | None
    dirty: bool | None
    """Whether the files differed from the commit. Both are None outside a repository, and for a live job."""
    source: str
    """The workload's `code`."""
    snapshot: str | None
    """The folder of the frozen files, until it is pruned. None for a live job."""


def code_of(record: Record) -> JobCode | None:
    fields = record.workload()
    if "code" not in fields:
        return None
    source = os.path.expandvars(str(fields["code"]))
    frozen = _recorded_frozen(fields)
    if frozen is None:
        return JobCode(source, None, None, source, None)
    path = _own_folder(record, frozen)
    if not path or not os.path.isdir(path):
        path = frozen.snapshot
    return JobCode(path, frozen.commit, frozen.dirty, source, frozen.snapshot)


def code_sentences(record: Record, *, is_over: bool) -> list[str]:
    """What `run` and `status JOB` say of the code, and of what the program has written under /code."""
    fields = record.workload()
    if "code" not in fields:
        return []
    source = printable(os.path.expandvars(str(fields["code"])))
    frozen = _recorded_frozen(fields)
    if frozen is None:
        return [f"The code is {source} itself, and not a frozen copy."]

    sentences = [f"The code is a copy of {source}, frozen {_version(frozen)}."]
    own = _own_folder(record, frozen)
    if own and not is_over:
        sentences.append(f"What the job writes under /code goes to {printable(own)}.")
    elif own and os.path.isdir(own):
        # The folder may not have been tidied yet, so it does not show that the job wrote anything.
        sentences.append(f"Anything that the job wrote under /code is in {printable(own)}.")
    return sentences


def _recorded_frozen(fields: dict[str, Any]) -> Frozen | None:
    """From the fields of a record's workload, which may be damaged."""
    try:
        frozen = Frozen(**fields["frozen"])
    except (KeyError, TypeError):
        return None
    if not all(
        isinstance(text, str) for text in (frozen.snapshot, frozen.jobs or "", frozen.continues or "")
    ):
        return None
    return frozen


def _version(frozen: Frozen) -> str:
    if not frozen.commit:
        return "as it was submitted"
    commit = str(frozen.commit)[:10]
    if frozen.dirty:
        return f"at commit {commit} with uncommitted changes"
    return f"at commit {commit}"


def _own_folder(record: Record, frozen: Frozen) -> str | None:
    """That of an array has a folder for each copy."""
    folder = frozen.folder_of(record.id)
    if folder is None or record.array:
        return folder
    if frozen.copy is not None:
        return os.path.join(folder, str(frozen.copy))
    return os.path.join(folder, ONLY_COPY)
