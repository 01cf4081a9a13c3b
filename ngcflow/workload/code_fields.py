"""The fields that say which version of `code` a job runs."""

from __future__ import annotations

import posixpath

from ngcflow.errors import fault
from ngcflow.workload.common_fields import BOOL, COUNT_OR_ZERO, TEXT
from ngcflow.workload.kinds import Field, FieldSet, ListOf, Scalar
from ngcflow.workload.values import parse_job_id


def _parse_absolute(text: str) -> str:
    if not text.startswith("/"):
        raise fault(f'"{text}" is not an absolute path.', "Leave out frozen: `run` writes it.")
    return text


def _parse_inside(text: str) -> str:
    if text != posixpath.normpath(text) or text.partition("/")[0] in ("", ".", ".."):
        raise fault(f'"{text}" is not a path inside code.', "Leave out frozen: `run` writes it.")
    return text


# No variable expands in these: they are what the launch has found on its own machine.
_FOLDER = Scalar(_parse_absolute)
_FROZEN = {
    "code": Field(TEXT, "The value of `code` that was frozen. If `code` differs, this block is ignored."),
    "snapshot": Field(_FOLDER, "The folder that holds the frozen files."),
    "commit": Field(TEXT, "The commit that was checked out."),
    "dirty": Field(BOOL, "Whether the files differed from that commit."),
    "jobs": Field(_FOLDER, "The folder in which each job gets its own /code."),
    "mounts": Field(ListOf(Scalar(_parse_inside)), "The folders inside `code` that are mounted live."),
    "links": Field(_FOLDER, "A folder of links to the other files that stay live."),
    "continues": Field(Scalar(parse_job_id), "The job whose /code folder this one continues in."),
    "copy": Field(COUNT_OR_ZERO, "Without `array`, the copy of that job whose /code is meant."),
}

CODE_FIELDS: dict[str, Field] = {
    "live": Field(BOOL, "Mounts the `code` folder itself instead of a frozen copy."),
    "frozen": Field(FieldSet(_FROZEN), "The snapshot of `code`, which `run` writes into a job's record."),
}
