"""Work shared among forked processes. Importing multiprocessing would cost more than it saves."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO, TypeVar

T = TypeVar("T")


def in_parallel(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """A task whose process cannot start, or dies, is done here: none is lost, and its error shows."""
    children: dict[int, tuple[int, BinaryIO]] = {}
    try:
        with suppress(OSError):
            for index, task in enumerate(tasks[1:], 1):
                children[index] = _start(task)
        results = []
        for index, task in enumerate(tasks):
            sent = children[index][1].read() if index in children else b""
            try:
                results.append(pickle.loads(sent))
            except (EOFError, pickle.UnpicklingError):
                results.append(task())
        return results
    finally:
        for pid, pipe in children.values():
            pipe.close()
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _start(task: Callable[[], T]) -> tuple[int, BinaryIO]:
    reading, writing = os.pipe()
    with open(writing, "wb") as out:
        pipe = open(reading, "rb")  # noqa: SIM115
        if pid := os.fork():
            return pid, pipe
        try:
            pipe.close()
            pickle.dump(task(), out)
            out.flush()
        finally:
            os._exit(0)
