"""A job's output, read as it grows."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from ngcflow.launch.events import read_events, suffix
from ngcflow.launch.records import Record
from ngcflow.launch.states import Job

Write = Callable[[bytes], object]
_CHUNK = 1 << 16


class Log(NamedTuple):
    path: str
    label: str = ""
    """Put before each line, where several copies or nodes write."""
    start: int = 0


class Logs:
    """Those that are files already. Each is opened anew for each read, as NFS shows new data only then."""

    def __init__(self, record: Record, index: int | None, write: Write) -> None:
        self.record = record
        self.indices = [None] if record.scheduler == "local" else record.indices if index is None else [index]
        self._write = write
        self._read: dict[str, int] = {}
        self._unfinished: dict[Log, bytes] = {}
        self._sizes = self._event_sizes()

    def files(self, job: Job) -> list[Log]:
        logs = []
        for index in self.indices:
            label = f"[{index}] " if len(self.indices) > 1 else ""
            logs.append(Log(self._schedulers_log(job, index), label))
            for path, start in read_events(self.record, index).logs:
                node = re.search(r"-(node\d+)\.log$", path)
                logs.append(Log(path, label + (f"[{node[1]}] " if node else ""), start))
        return logs

    def has_news(self) -> bool:
        """Whether the job has started or ended since the last call, by its own account."""
        before, self._sizes = self._sizes, self._event_sizes()
        return before != self._sizes

    def _event_sizes(self) -> list[int]:
        return [_size(self.record.path("events" + suffix(index))) for index in self.indices]

    def pump(self, job: Job) -> bool:
        """Pass on what is new, and say whether there was any."""
        return any([self._pump(log) for log in self.files(job)])  # noqa: C419 - each must be read

    def finish(self, job: Job) -> None:
        self.pump(job)
        for log, rest in self._unfinished.items():
            if rest:
                self._write(log.label.encode() + rest + b"\n")
        self._unfinished.clear()

    def close(self) -> None:
        pass

    def _schedulers_log(self, job: Job, index: int | None) -> str:
        if self.record.log == "log":
            return self.record.path("log" + suffix(index))
        number, name = job.scheduler_id or "", self.record.name
        values = {
            "%%": "%",
            "%j": number,
            "%A": number,
            "%a": str(index),
            "%x": name,
            "%u": os.environ.get("USER", ""),
        }
        pattern = self.record.log.replace("^array_index^", "%a")
        return re.sub("%[%jAaxu]", lambda found: values[found[0]], pattern)

    def _pump(self, log: Log) -> bool:
        first = self._read.get(log.path, log.start)
        try:
            file = open(log.path, "rb")  # noqa: SIM115 - a failed write must not pass for a missing log
        except OSError:
            return False
        with file:
            size = os.fstat(file.fileno()).st_size
            file.seek(first if size >= first else 0)
            # Only what was there at the start, so that one busy log does not starve the others.
            while file.tell() < size and (chunk := file.read(_CHUNK)):
                self._read[log.path] = file.tell()
                self._pass_on(log, chunk)
        return self._read.get(log.path, first) != first

    def _pass_on(self, log: Log, chunk: bytes) -> None:
        if not log.label:
            self._write(chunk)
            return
        *lines, rest = (self._unfinished.get(log, b"") + chunk).split(b"\n")
        if len(rest) > _CHUNK:
            lines, rest = [*lines, rest], b""
        self._unfinished[log] = rest
        self._write(b"".join(log.label.encode() + line + b"\n" for line in lines))


def _size(path: str) -> int:
    try:
        with open(path, "rb") as file:
            return os.fstat(file.fileno()).st_size
    except OSError:
        return 0


def logs_of(record: Record, index: int | None, write: Write, *, follow: bool) -> Logs:
    if record.scheduler != "kubernetes":
        return Logs(record, index, write)
    from ngcflow.launch.pod_logs import PodLogs

    return PodLogs(record, index, write, follow=follow)
