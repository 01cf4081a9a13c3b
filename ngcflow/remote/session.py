"""One ngcflow that runs on a host for us, from its start to its end."""

from __future__ import annotations

import json
import os
import queue
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar

from ngcflow.errors import NgcflowError, Problem, ServiceError, Unreachable
from ngcflow.jobs.listener import Listener
from ngcflow.remote import boot
from ngcflow.remote.connection import QUICK_SECONDS, Connection
from ngcflow.remote.frames import FrameWriter, SshFrame, read_frame, write_all
from ngcflow.remote.hosts import SshHost
from ngcflow.remote.own_files import bundle_name
from ngcflow.render.templates import Templates
from ngcflow.tools import error_line

T = TypeVar("T")
# Any login shell takes this, csh too. The script reads the profiles, for the scheduler's clients.
_COMMAND = f"echo; echo {boot.MARK} connected; exec bash --noprofile -ls"
_START_SECONDS = 60
# A profile that loads modules takes seconds. With a home whose file server is down, it never ends.
_QUICK_START_SECONDS = 20
_STEP_SECONDS = 600
_SSH_FAILED = 255
_NEWEST_PYTHON = 16
_NAMING_A_PYTHON = (
    "Name one in the site, by its path or as shell text:  ssh_python: module load python/3.12 && python3\n"
    "With `site detect`, that is --ssh-python."
)


class ConnectionLost(Unreachable):
    """What was under way may or may not have been done."""


class _Silence(ConnectionLost):
    pass


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.host = connection.host
        self.folder = ""
        """The host's `folder`, with its variables expanded."""
        self._said = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the session
        self._ssh = subprocess.Popen(
            connection.command(_COMMAND),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._said,
            # Ctrl-C is passed on as a message, and must not end ssh.
            start_new_session=True,
        )
        assert self._ssh.stdin
        self._input = self._ssh.stdin
        self._writer = FrameWriter(self._input.fileno())
        # It is short, so that a slow reader of the output holds up the other end.
        self._frames: queue.Queue[SshFrame | None] = queue.Queue(16)
        self._said_by_the_login = 0
        self._is_disturbed = False
        self._is_ready = False
        self._is_closed = False
        threading.Thread(target=self._read, args=[self._ssh.stdout], daemon=True).start()

    def start(self, listener: Listener, *, is_quick: bool) -> None:
        """Find a Python there, and bring ngcflow if that is not there yet."""
        with suppress(BrokenPipeError):
            write_all(self._input.fileno(), _start_script(self.host))
        frame = self._step_of_the_login(QUICK_SECONDS if is_quick else _START_SECONDS)
        if frame.kind == "connected":  # Not if ~/.bashrc has put another bash in the command's place.
            frame = self._step_of_the_login(_QUICK_START_SECONDS if is_quick else _START_SECONDS)
        hello = self._step_of_the_start(frame)
        self._said_by_the_login = os.fstat(self._said.fileno()).st_size
        self.folder = hello["folder"]
        if not hello["is_installed"]:
            listener.say(f"Copying ngcflow to {self.host.name}. This happens once for each version.")
            archive = _bundle_for(self.host, hello["python"])
            with suppress(BrokenPipeError):
                write_all(self._input.fileno(), b"%d\n%b" % (len(archive), archive))
            self._await_readiness()

    def _step_of_the_login(self, timeout: float) -> SshFrame:
        """Silence is then not taken for a lost connection, which would be tried again for minutes."""
        try:
            return self._next_frame(timeout)
        except _Silence:
            name = self.host.name
            message = f"cannot reach {name}: its login has not answered in {timeout:g} seconds."
            remedy = (
                f"See whether this ends:  ssh {name} bash -lc true\n"
                "For a command, a shell's start-up file must neither wait nor start another shell."
            )
            raise Unreachable(Problem(message, remedy)) from None

    def _await_readiness(self, timeout: float = _STEP_SECONDS) -> None:
        """Where ngcflow is installed, the first message is sent while it is still loading."""
        if not self._is_ready:
            self._step_of_the_start(self._next_frame(timeout))
            self._is_ready = True

    def send(self, kind: str, value: Any = None, data: bytes = b"") -> None:
        if self._is_closed:
            raise self._lost("it was closed")
        try:
            self._writer.send(kind, value, data)
        except BrokenPipeError:
            self._await_readiness()  # It may have said why it could not start.
            raise self._ended() from None

    def receive(self, timeout: float) -> SshFrame:
        self._await_readiness(timeout)
        return self._next_frame(timeout)

    def _next_frame(self, timeout: float) -> SshFrame:
        try:
            frame = self._frames.get(timeout=timeout)
        except queue.Empty:
            raise self._lost(f"it has not answered in {timeout:g} seconds", _Silence) from None
        if frame is None:
            self._frames.put(None)
            raise self._ended()
        return frame

    def ask(self, function: Callable[..., T], *arguments: Any, timeout: float = _STEP_SECONDS) -> T:
        """Call a function there that prints nothing, and give its result."""
        self.tell(function, *arguments)
        return self.answer(timeout)  # type: ignore[no-any-return]

    def tell(self, function: Callable[..., Any], *arguments: Any) -> None:
        """As `ask`, without waiting for the `answer`."""
        self.send("ask", [name_of_function(function), arguments])

    def answer(self, timeout: float = _STEP_SECONDS) -> Any:
        frame = self.receive(timeout)
        while frame.kind == "alive":
            frame = self.receive(timeout)
        if frame.kind == "error":
            raise frame.value
        if frame.kind == "bytes":
            return frame.data
        return frame.value

    def finish(self) -> None:
        """As `close`, but ssh still delivers what has been sent. Nobody has to wait for that."""
        self._is_closed = True
        self._input.close()
        self._said.close()
        threading.Thread(target=self._ssh.wait, daemon=True).start()

    def close(self) -> None:
        if not self._is_closed:
            self._ssh.terminate()
            self.finish()

    def _read(self, output: IO[bytes]) -> None:
        try:
            with output, suppress(OSError):
                for frame in _frames_in(output):
                    self._hand_on(frame)
        except ValueError:
            self._is_disturbed = True
        self._hand_on(None)

    def _hand_on(self, frame: SshFrame | None) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                return self._frames.put(frame, timeout=1)
        return None

    def _step_of_the_start(self, frame: SshFrame) -> Any:
        kind, text, _ = frame
        name = self.host.name
        if kind == "no-python":
            raise _no_python(self.host, text)
        value = json.loads(text)
        if kind == "lacks":
            raise ServiceError(
                Problem(f"{value[0]} on {name} lacks the module {value[1]}.", _NAMING_A_PYTHON)
            )
        if kind == "unwritable":
            message = f"cannot put ngcflow into {value[0]} on {name}: {value[1]}."
            raise ServiceError(
                Problem(message, "Make room there, or set XDG_CACHE_HOME in your profile there.")
            )
        return value

    def _ended(self) -> NgcflowError:
        if self._is_disturbed:
            return self._lost(
                "another program writes to it, such as one that a shell's start-up file has left"
            )
        with suppress(subprocess.TimeoutExpired):
            self._ssh.wait(2)
        text = os.fsdecode(os.pread(self._said.fileno(), 1 << 16, self._said_by_the_login))
        self.connection.note_failure(text)
        said = error_line(text).rstrip(".")
        code = self._ssh.returncode
        if self.folder or code is None or code < 0 or code == _SSH_FAILED:
            return self._lost(said)
        message = f"ngcflow could not be started on {self.host.name}: {said or f'exit code {code}'}."
        remedy = f"It needs bash, and a profile that does not exit. Try:  ssh {self.host.name} bash -lc true"
        return ServiceError(Problem(message, remedy))

    def _lost(self, reason: str, kind: type[ConnectionLost] = ConnectionLost) -> ConnectionLost:
        message = f"the connection to {self.host.name} is lost"
        if reason:
            message += f": {reason}"
        return kind(Problem(f"{message}.", "Try again."))


def open_session(host: SshHost, listener: Listener, *, is_quick: bool = False) -> Session:
    connection = Connection(host)
    connection.open(is_quick=is_quick)
    session = Session(connection)
    try:
        session.start(listener, is_quick=is_quick)
    except BaseException:
        session.close()
        raise
    return session


def name_of_function(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def _frames_in(output: IO[bytes]) -> Iterator[SshFrame]:
    """Until ngcflow runs, the messages are marked lines, among whatever a login prints."""
    for line in output:
        mark, _, rest = os.fsdecode(line).strip().partition(" ")
        if mark == boot.MARK:
            kind, _, text = rest.partition(" ")
            yield SshFrame(kind, text)
            if kind == "ready":
                break
    yield from iter(lambda: read_frame(output), None)


def _start_script(host: SshHost) -> bytes:
    # With this machine's version, the compiled libraries may fit.
    pythons = [f"python3.{sys.version_info.minor}", "python3"]
    pythons += [f"python3.{minor}" for minor in range(_NEWEST_PYTHON, 9, -1)]
    usual = "python3"
    if host.python:
        usual = "named_python"
        pythons = [usual]
    with open(boot.__file__, encoding="utf-8") as file:
        source = file.read()
    texts = {
        "named": (host.python or "").strip(),
        "boot": source,
        "folder": host.folder,
        "bundle": bundle_name(),
    }
    quoted = {name: shlex.quote(text) for name, text in texts.items()}
    script = Templates.beside(__file__).text(
        "start", pythons=" ".join(pythons), usual=usual, mark=boot.MARK, **quoted
    )
    return os.fsencode(f"{script}\n")


def _bundle_for(host: SshHost, facts: dict[str, Any]) -> bytes:
    from ngcflow.remote import bundle  # It is slow to load, and needed once.

    python = bundle.RemotePython(**facts)
    try:
        return bundle.build(python)
    except bundle.TooOld as error:
        library, versions = error.args
        message = f"{host.name} has Python {python.name}, and this machine's {library} needs {versions}."
        raise ServiceError(Problem(message, _NAMING_A_PYTHON)) from None


def _no_python(host: SshHost, said: str) -> ServiceError:
    what = "Its python3"
    if host.python:
        what = "The site's ssh_python"
    message = f"ngcflow needs Python 3.10 or later on {host.name}. {what} says: {said or 'nothing'}"
    return ServiceError(Problem(message, _NAMING_A_PYTHON))
