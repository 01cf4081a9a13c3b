"""A file that the program did not find, compared with what the job had mounted."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ngcflow.explain.facts import Fact
from ngcflow.workload.paths import CODE, HOME, OUTPUT

# Python puts the path after the error, and the shell's tools put it before.
_MISSING_FILE = re.compile(
    r"""No such file or directory: ['"](/[^'"]+)|(/[^\s'":]+)['"]?: (?:\[Errno 2\] )?No such file"""
)
# An image has its own files in these.
_SYSTEM_FOLDER = re.compile(r"/(bin|dev|etc|lib\w*|opt|proc|run|sbin|sys|usr)/")


def lost_path(lines: Iterable[str], workload: Mapping[str, Any]) -> Fact | None:
    """The first missing path in these lines that is the host's, and not the container's."""
    mounts = _sources_by_target(workload)
    for line in lines:
        missing = _MISSING_FILE.search(line)
        if not missing:
            continue
        text = _why_missing(missing[1] or missing[2], mounts)
        if text:
            return Fact(text, "path-not-mounted")
    return None


def _sources_by_target(workload: Mapping[str, Any]) -> dict[str, str]:
    mounts = {}
    for field, target in (("code", CODE), ("output", OUTPUT), ("home", HOME)):
        if field in workload:
            mounts[target] = str(workload[field])
    with suppress(TypeError, LookupError):  # The record may be damaged.
        mounts |= {str(mount["target"]): str(mount["source"]) for mount in workload.get("mounts", ())}
    return mounts


def _why_missing(path: str, mounts: Mapping[str, str]) -> str | None:
    if _SYSTEM_FOLDER.match(path) or any(_is_in(path, target) for target in mounts):
        return None
    longest_source_first = sorted(mounts, key=lambda target: -len(mounts[target]))
    for target in longest_source_first:
        source = os.path.expandvars(mounts[target])
        if _is_in(path, source):
            inside = target + path.removeprefix(source)
            return f"The job used the host's path {path}, which in the container is {inside}."
    for field, folder in (("code", CODE), ("output", OUTPUT)):
        if _is_in(path, folder):
            return f"The job used the path {path}, but the workload has no `{field}` to mount there."
    if os.path.exists(path):
        return f"The job used the path {path}, which the workload does not mount."
    return None


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
