"""The one function that runs another program to its end."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

NOT_FOUND, TIMED_OUT = 127, 124


class Done(NamedTuple):
    code: int
    stdout: bytes = b""
    stderr: bytes = b""


def run(
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 30,
) -> Done:
    """A program that is missing, or that hangs, gets the code that a shell and `timeout` would give."""
    try:
        done = subprocess.run(argv, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=timeout)
    except subprocess.TimeoutExpired:
        return Done(TIMED_OUT, stderr=f"{argv[0]} did not answer in {timeout:g} seconds".encode())
    except OSError as error:
        return Done(NOT_FOUND, stderr=f"{argv[0]}: {error.strerror}".encode())
    return Done(done.returncode, done.stdout, done.stderr)
