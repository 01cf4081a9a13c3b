"""Doing a command's work on a host: sending what it needs, and making the call."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any, TypeVar

from ngcflow.errors import Problem, Unreachable, WaitTimeout, fault
from ngcflow.images.reference import NGC
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.states import Job, name_of
from ngcflow.remote import codec, keyboard, memory
from ngcflow.remote.calls import Call, KilledAfterSubmitting, Manner, OutcomeUnknown
from ngcflow.remote.frames import SshFrame
from ngcflow.remote.handover import Needs
from ngcflow.remote.hosts import SshHost, named_hosts, without_ssh
from ngcflow.remote.manifests import digest_of
from ngcflow.remote.paths import Rebasing
from ngcflow.remote.places import Place, with_site
from ngcflow.remote.reconnecting import with_reconnection
from ngcflow.remote.relaying import Relay
from ngcflow.remote.server.queries import FoundJob, find_job, has_journal
from ngcflow.remote.session import ConnectionLost, Session, name_of_function
from ngcflow.remote.tokens import LaunchToken
from ngcflow.remote.translating import Translation, read_here, workload_in
from ngcflow.workload.hardware import site_of
from ngcflow.workload.paths import literal
from ngcflow.workload.serve_fields import NGC_KEY
from ngcflow.workload.site import Site
from ngcflow.workload.workload import current_folder

T = TypeVar("T")
_CALLBACKS = ("on_note", "log")
# A command is the same one wherever its output is sent.
_ABOUT_THE_OUTPUT = ("keeps_streams",)
# A command that only takes a look does not wait long for its host to come back.
_BRIEF_SECONDS = 10


class SshPlace(Place):
    is_here = False

    def __init__(self, host: SshHost, listener: Listener, site: Site | None = None) -> None:
        self.host = host
        self.listener = listener
        self.site = None
        if site:
            self.site = without_ssh(site)
        self.needs = Needs(site_of(site).mirrors)
        """They last, so that the diagnosis after a launch can hide its secrets."""
        self._session: Session | None = None
        self._was_reached = False

    def call(self, function: Callable[..., T], manner: Manner, /, **arguments: Any) -> T:
        return self._outcome_of(_RemoteCall(self, function, manner, arguments))  # type: ignore[no-any-return]

    def call_without_files(self, function: Callable[..., T], manner: Manner, /, **arguments: Any) -> T:
        call = _RemoteCall(self, function, manner, arguments)
        call.sends_files = False
        return self._outcome_of(call)  # type: ignore[no-any-return]

    def call_benchmark(self, function: Callable[..., T], /, **arguments: Any) -> T:
        from ngcflow.remote.results import ResultCopy  # Only a benchmark needs the package bench.

        call = _RemoteCall(self, function, "once", arguments)
        result = ResultCopy(arguments.get("output"), workload_in(call.arguments), self.listener)
        call.arguments["output"] = result.path
        call.before, call.after = result.make_room, result.fetch
        # A sweep goes on with its frozen code, so it is the same one also after an edit.
        call.is_known_by_its_files = False
        return self._outcome_of(call)  # type: ignore[no-any-return]

    def need_ngc_login(self) -> None:
        self.needs.registries.add(NGC)

    def need_ngc_key(self) -> None:
        self.need_ngc_login()
        self.needs.secrets.add(NGC_KEY)

    def need_secrets_of(self, job: Job | str) -> None:
        """Only those that it has had from here before, so a host cannot ask for others this way."""
        found = self.with_session(lambda session: session.ask(find_job, name_of(job)), keep=True)
        self.needs.secrets.update(memory.remembered(self.host, "secrets").intersection(found.secrets))

    def with_session(
        self,
        work: Callable[[Any], T],
        *,
        keep: bool = False,
        patience: float | None = _BRIEF_SECONDS,
        may_go_on: Callable[[], bool] = lambda: True,
    ) -> T:
        """With `keep`, the session then serves the next call."""

        def use(session: Session) -> T:
            self._was_reached = True
            result = work(session)
            if keep:
                self._session = session
            else:
                session.close()
            return result

        session, self._session = self._session, None
        return with_reconnection(
            self.host, self.listener, use, session, patience, may_go_on, self._was_reached
        )

    def use_next(self, session: Session | None) -> None:
        self._session = session

    def _outcome_of(self, call: _RemoteCall) -> Any:
        outcome = call.run()
        if outcome.kind == "error":
            raise outcome.value
        if outcome.kind == "killed":
            raise KilledAfterSubmitting(outcome.value)
        if outcome.kind == "exit":
            raise SystemExit(outcome.value)
        if outcome.kind == "interrupted":
            raise KeyboardInterrupt
        return outcome.value


class _RemoteCall:
    def __init__(
        self, place: SshPlace, function: Callable[..., Any], manner: Manner, arguments: Mapping[str, Any]
    ) -> None:
        self._place = place
        self._host = place.host
        self._name = name_of_function(function)
        self._manner: Manner = manner
        self._callbacks = {name: arguments[name] for name in _CALLBACKS if arguments.get(name) is not None}
        given = {name: value for name, value in arguments.items() if name not in self._callbacks}
        self.arguments = read_here(with_site(given, place.site))
        self.sends_files = True
        self.is_known_by_its_files = True
        self.before: Callable[[Session, Rebasing], None] = lambda session, rebasing: None
        self.after: Callable[[Session], None] = lambda session: None
        self._relay = Relay(self._callbacks)
        self._call: Call | None = None
        self._token: LaunchToken | None = None
        self._sent: Rebasing | None = None
        self._cleanup = ExitStack()
        self._began = time.monotonic()
        self._timeout: float | None = None
        if manner == "follow" and isinstance(arguments.get("timeout"), int | float):
            self._timeout = arguments["timeout"]

    def run(self) -> SshFrame:
        patience: float | None = None
        if self._manner not in ("once", "follow"):
            patience = _BRIEF_SECONDS
        try:
            with self._cleanup:
                return self._place.with_session(self._attempt, patience=patience, may_go_on=self._may_go_on)
        except KeyboardInterrupt:
            self._say_it_may_go_on()
            raise
        except Unreachable as error:
            if self._relay.is_interrupted:
                self._say_it_may_go_on()
                raise KeyboardInterrupt from None
            if self._relay.has_begun and self._time_left() == 0:
                raise WaitTimeout(*error.problems) from None
            if self._relay.has_begun and self._manner == "once":
                raise OutcomeUnknown(Problem(error.problems[0].message, self._how_to_go_on())) from None
            raise

    def _may_go_on(self) -> bool:
        if self._relay.is_interrupted or self._time_left() == 0:
            return False
        return not self._relay.has_begun or self._manner not in ("stop", "terminal")

    def _time_left(self) -> float | None:
        if self._timeout is None:
            return None
        return max(self._began + self._timeout - time.monotonic(), 0)

    def _say_it_may_go_on(self) -> None:
        if self._relay.has_begun and self._manner == "once":
            self._place.listener.say(self._how_to_go_on())

    def _how_to_go_on(self) -> str:
        return (
            f"It may be going on at {self._host.name}, and `ngcflow status` then shows its job.\n"
            "Give the same command again to pick it up. That submits nothing twice."
        )

    def _attempt(self, session: Session) -> SshFrame:
        if self._call is None:
            self._call = self._prepared(session)
        elif self._timeout is not None:
            self._call = self._call._replace(arguments={**self._call.arguments, "timeout": self._time_left()})
        elif self._sent and not session.ask(has_journal, self._call.token):
            # Only the session that has received the code knows which snapshot is this launch's.
            self._send(session, self._sent)
        outcome = self._relay.perform(session, self._call)
        if outcome.kind == "killed" and not outcome.value.scheduler_id:
            # The token stays, so that the same command looks again.
            message = f"the launch of job {outcome.value.id} was killed on {self._host.name}, and it is not "
            message += "yet certain whether the scheduler has it."
            raise OutcomeUnknown(Problem(message, self._how_to_go_on()))
        if self._token:
            self.after(session)
            self._remember_its_job(outcome.value)
            self._token.confirm()
            with suppress(ConnectionLost):
                session.send("done")
                session.finish()
        return outcome

    def _prepared(self, session: Session) -> Call:
        place = self._place
        session.send("load", self._name)  # The host loads its modules while we list the files.
        found = self._found_job(session)
        top = f"{session.folder}/{memory.machine_name()}"
        if found and found.code:  # Two sites of one host may differ in their ssh_folder.
            top, _ = memory.as_a_copy(found.code) or (top, "")
        rebasing = Rebasing(literal(top), memory.remembered(self._host, "code"))
        translation = Translation(rebasing, place.needs)
        arguments = translation.arguments(self.arguments)
        if found and isinstance(arguments["job"], str):
            arguments["job"] = found.name  # `last` must not come to mean another when the call is made again.
        if found and self._manner == "once":
            self._take_needs_of(found, translation)

        folder = None
        sent = ""
        if self.sends_files and (self._manner in ("once", "terminal") or rebasing.has_files):
            folder = rebasing.there(current_folder())
            self._place.listener.note(*rebasing.notes)
            sent = self._send(session, rebasing)
            if self._manner == "once":
                self._sent = rebasing
        self.before(session, rebasing)
        handover = place.needs.handover()
        memory.remember(self._host, "secrets", handover.secrets)
        screen = keyboard.screen(is_for_a_shell=self._manner == "terminal")
        call = Call(self._name, arguments, self._manner, list(self._callbacks), folder, handover, screen)
        if self._manner != "once":
            return call
        # As the user gave it: after a repeat of `last`, that name means the new job.
        given = {name: value for name, value in self.arguments.items() if name not in _ABOUT_THE_OUTPUT}
        return call._replace(token=self._token_for([self._name, codec.encode(given), folder], sent))

    def _found_job(self, session: Session) -> FoundJob | None:
        job: Job | str | None = self.arguments.get("job")
        # A call that stops a job is not made again, and knows best which job a name means.
        if job is None or self._manner == "stop" or (isinstance(job, Job) and self._manner != "once"):
            return None
        return session.ask(find_job, name_of(job))

    def _take_needs_of(self, found: FoundJob, translation: Translation) -> None:
        changed = list(self.arguments.get("overrides") or ())
        if "request" in self.arguments:
            changed = [change.key for change in self.arguments["request"].overrides]
        translation.earlier_job(found, changed)
        if found.secrets or found.pass_env:
            names = ", ".join([*found.secrets, *found.pass_env])
            self._place.listener.say(
                f"Job {found.name} needs {names}. Values that this machine has are sent to the host."
            )

    def _send(self, session: Session, rebasing: Rebasing) -> str:
        from ngcflow.remote.sending import send_files  # It loads all that freezes code.

        if not session.folder.startswith("/") or "$" in session.folder:
            message = f"ssh_folder is {session.folder}, whose variable is not set on {self._host.name}."
            raise fault(message, "Write the full path.")
        if self._manner == "terminal":  # A shell's code is live, so it needs no snapshot.
            rebasing.code = {folder: replace(own, live=True) for folder, own in rebasing.code.items()}
        memory.remember(self._host, "outputs", rebasing.outputs)
        memory.remember(self._host, "code", rebasing.code)
        return send_files(session, rebasing, self._place.listener)

    def _token_for(self, command: list[Any], sent: str) -> str:
        if not self.is_known_by_its_files:
            sent = ""
        token = LaunchToken(self._host, digest_of(command), sent)
        self._token = self._cleanup.enter_context(closing(token))
        if self._token.is_taken_up:
            self._place.listener.say("The same command was cut off before, so this continues that launch.")
        elif token.has_forerunner:
            message = "the same command was cut off before, with other files, so this is a second launch."
            self._place.listener.note(
                Problem(message, "The first launch may have submitted a job too. Check with:  ngcflow status")
            )
        if self._host.key not in [host.key for host in named_hosts()]:
            memory.remember_host(self._host)
        return self._token.name

    def _remember_its_job(self, result: object) -> None:
        job = getattr(result, "job", result)
        if isinstance(job, Job):
            memory.remember_jobs(self._host, [job])
