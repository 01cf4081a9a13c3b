"""While `run` follows a job, it says when that has gone silent, and why it crawls."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ngcflow.cli.job_text import silence_text
from ngcflow.errors import NgcflowError
from ngcflow.jobs import records, status
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.states import Job
from ngcflow.processes import Background

FIRST_PAUSE = 45.0
LONGEST_PAUSE = 300.0
FIRST_SILENCE = 300
# Each look at the nodes is a step or a session there, so they get rare.
_CHECKS_THAT_ASK_THE_NODES = (1, 2, 3, 5, 8)
_THEN_EVERY = 12


class Lookout:
    def __init__(self, job: Job, listener: Listener) -> None:
        self.is_over = threading.Event()
        self._job_id = job.id
        self._listener = listener
        self.checks = 0
        self._next_silence = FIRST_SILENCE
        self._seen: set[str] = set()
        self._told: set[str] = set()

    def keep(self) -> None:
        pause = FIRST_PAUSE
        while not self.is_over.wait(pause):
            with suppress(NgcflowError, OSError):  # The job is followed all the same.
                self._check()
            pause = min(FIRST_PAUSE * 2 ** min(self.checks, 10), LONGEST_PAUSE)

    def _check(self) -> None:
        from ngcflow.jobs.stalls.checking import checked  # Most jobs that are followed end before this.

        (job,) = status.observe([records.load(self._job_id)])
        if job.state != "running":
            self.checks = 0
            return
        self.checks += 1
        asks_nodes = self.checks in _CHECKS_THAT_ASK_THE_NODES or self.checks % _THEN_EVERY == 0
        job = checked(job, asks_cluster=True, asks_nodes=asks_nodes)
        if self.is_over.is_set():
            return
        self._tell_of_silence(job)
        if asks_nodes:
            self._warn(job)

    def _tell_of_silence(self, job: Job) -> None:
        silence = job.silent_seconds or 0
        if silence < FIRST_SILENCE:
            self._next_silence = FIRST_SILENCE
        elif silence >= self._next_silence:
            self._next_silence = 2 * silence
            self._listener.say(
                f"Job {job.id}: {silence_text(job)}. To see what it is doing:  ngcflow explain {job.id}"
            )

    def _warn(self, job: Job) -> None:
        """Each once. GPUs may be idle for a moment, so that has to be seen twice in a row."""
        for warning in job.warnings:
            is_sure = warning.id != "gpus-idle" or warning.id in self._seen
            if is_sure and warning.id not in self._told:
                self._told.add(warning.id)
                self._listener.say(f"warning: {warning.summary}\n  {warning.fix}")
        self._seen = {warning.id for warning in job.warnings}


@contextmanager
def lookout(job: Job, listener: Listener) -> Iterator[Lookout]:
    """In a thread, so that a node that is slow to answer does not hold up the log."""
    watch = Lookout(job, listener)
    with suppress(RuntimeError):  # A login node may allow no further thread.
        Background(watch.keep)
    try:
        yield watch
    finally:
        watch.is_over.set()
