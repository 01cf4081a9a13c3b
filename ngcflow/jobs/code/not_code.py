"""What lies in a code folder and is not code, even if git does not ignore it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

# `get` leaves this file in a part of an output, which may have no log.
OUTPUT_MARK = ".ngcflow-output"
_JOB_LOG = re.compile(r"job(-\d+|-node\d+)?\.log|\.job-\d{6}-.*\.log")
_BENCH_RESULT = re.compile(r".*\.bench(\.\d+)?\.(json|html)", re.DOTALL)


class NotCode(NamedTuple):
    """Paths start at the code folder."""

    written: frozenset[str] = frozenset()
    """The job's `output` and `home`, and ngcflow's own files."""
    mounted: frozenset[str] = frozenset()
    """The sources of mounts. They are data, unless git tracks them."""
    hidden: frozenset[str] = frozenset()
    """The places under /code that have a mount on them."""
    of_outputs: frozenset[str] = frozenset()
    """The folder that holds the outputs of many jobs, as runs does for runs/{id}."""
    made: frozenset[str] = frozenset()
    """Folders that the job makes at its start, if they are not there."""


def is_an_output(names: Iterable[str]) -> bool:
    """Whether a folder with these entries is some job's `output`."""
    return any(name == OUTPUT_MARK or is_a_log(name) for name in names)


def is_a_log(name: str) -> bool:
    return name.endswith(".log") and bool(_JOB_LOG.fullmatch(name))


def is_a_result(name: str) -> bool:
    return name.endswith((".json", ".html")) and bool(_BENCH_RESULT.fullmatch(name))
