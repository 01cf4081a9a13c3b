"""Jobs that must not outlive this process, however it ends."""

from __future__ import annotations

import subprocess
import time
from contextlib import suppress

from ngcflow.errors import NgcflowError, NotFound
from ngcflow.jobs import own_python
from ngcflow.jobs.cancelling import cancel_job

# The pipe closes when this process ends, even by SIGKILL.
_AT_THE_END_OF_INPUT = 'trap "" HUP; ids=$(cat); exec "$@" $ids'
_SECONDS_TO_TRY = 300
_PAUSE = 10


class Guard:
    """A shell in a session of its own, which cancels the jobs that it was told of when its input ends."""

    def __init__(self) -> None:
        self._shell = subprocess.Popen(
            ["sh", "-c", _AT_THE_END_OF_INPUT, "ngcflow-guard", *own_python.command(cancel_all)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            bufsize=0,
            start_new_session=True,
        )

    def add(self, job_id: str) -> None:
        """Call it before the job is launched."""
        assert self._shell.stdin
        with suppress(BrokenPipeError):  # Somebody has killed the shell.
            self._shell.stdin.write(f"{job_id}\n".encode())

    def fire(self) -> None:
        """Has it cancel them now, and does not wait for that."""
        assert self._shell.stdin
        self._shell.stdin.close()

    def dismiss(self) -> None:
        self._shell.kill()
        self.fire()
        self._shell.wait()


def cancel_all(*job_ids: str) -> None:
    """A scheduler may be out of reach for a while, or a job still on its way to it."""
    left = list(job_ids)
    deadline = time.monotonic() + _SECONDS_TO_TRY
    while time.monotonic() < deadline:
        left = [job_id for job_id in left if not _try_to_cancel(job_id)]
        if not left:
            return
        time.sleep(_PAUSE)


def _try_to_cancel(job_id: str) -> bool:
    try:
        cancel_job(job_id, now=True)
    except NotFound:  # It was never launched.
        return True
    except NgcflowError:
        return False
    return True
