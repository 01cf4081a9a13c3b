"""The runs of a service. Its server is started once for all the loads that it can take, and then removed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ngcflow.bench import aiperf_job, server_gpus
from ngcflow.bench.job_logs import how_it_ended
from ngcflow.bench.results import BenchRun
from ngcflow.errors import NgcflowError, NotFound, Problem, ServiceError, Unreachable, WaitTimeout
from ngcflow.jobs import beside, records
from ngcflow.jobs.cancelling import cancel_job
from ngcflow.jobs.following import follow
from ngcflow.jobs.guard import Guard
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.reconciling import may_be_on_its_way
from ngcflow.jobs.record import Record
from ngcflow.jobs.request import Request
from ngcflow.jobs.serving import await_health
from ngcflow.jobs.states import ENDED, Job
from ngcflow.jobs.status import observe
from ngcflow.workload.bench_fields import LOAD_FIELDS
from ngcflow.workload.plan import Plan
from ngcflow.workload.workload import Workload

_SECONDS_TO_STOP = 180


class ServerFailed(Exception):
    """The server did not become healthy."""

    def __init__(self, job_id: str, reason: str) -> None:
        super().__init__(reason)
        self.job_id = job_id


@dataclass
class _Server:
    workload: Workload
    job_id: str
    guard: Guard
    record: Record | None = None
    """None until it is launched."""
    job: Job | None = None
    """None until it is healthy."""
    failure: ServerFailed | None = None
    client_id: str | None = None


def server_workload(workload: Workload) -> Workload:
    """The same for all the points that differ only in their load."""
    bench = {name: value for name, value in (workload.bench or {}).items() if name not in LOAD_FIELDS}
    return replace(workload, bench=bench)


class LoadTester:
    """Keeps one server at a time. Call `remove_server` at the end, whatever has happened."""

    def __init__(self, request: Request, listener: Listener) -> None:
        self._request = request
        self._listener = listener
        self._server: _Server | None = None
        self._clients: list[tuple[Workload, Workload]] = []
        """Each client as it was asked for, and with its image's digest."""

    @property
    def has_server(self) -> bool:
        return self._server is not None

    def server_id_for(self, plan: Plan) -> str:
        """That of the server that is up, if it suits; or else that is removed, and this is the next one's."""
        workload = server_workload(plan.workload)
        server = self._server
        if server and server.workload == workload and (server.failure or self._is_up(server)):
            return server.job_id
        self.remove_server()
        self._server = _Server(workload, records.new_id(), Guard())
        return self._server.job_id

    def start_server(self, plan: Plan, launch: Callable[[], Record]) -> Record:
        """Unless it is up already. Raises ServerFailed, also for each later run of the same server."""
        server = self._server
        assert server
        if server.failure:
            raise server.failure
        self._client_of(plan)
        if server.record is None:
            server.guard.add(server.job_id)
            server.record = _launched(server.job_id, launch)
            self._limit(server.record, plan)
            self._listener.say(f"Starting the server. Its log:  ngcflow logs -f {server.job_id}")
            job = await_health(server.job_id, None, _Waiting(self._listener, server.record))
            if not job.healthy:
                server.failure = ServerFailed(server.job_id, _why_not_healthy(job))
                self._cancel(server)
                raise server.failure
            # That one's address may be a tunnel's, for a user over ssh.
            (server.job,) = observe([server.record])
        return server.record

    def launch_load(self, plan: Plan, job_id: str, seed: int) -> Record:
        server = self._server
        assert server
        assert server.job
        url = beside.url_for_a_client(plan, server.job)
        client = replace(self._client_of(plan), command=aiperf_job.command_of(plan, url, job_id, seed))
        server.client_id = job_id
        server.guard.add(job_id)
        return beside.launch_client(client, self._request, plan, server.job, self._listener, job_id)

    def completed(self, run: BenchRun, workload: Workload) -> BenchRun:
        """A load's run, with what only its server can tell."""
        server = self._server
        assert server
        assert server.record
        assert run.measurement
        (job,) = observe([server.record])
        measurement = server_gpus.with_gpu_use(run.measurement, server.record)
        measurement = replace(measurement, facts={**measurement.facts, **aiperf_job.facts_of(workload)})
        run = replace(run, node=job.node, server=job.id, measurement=measurement)
        if not _is_gone(job):
            return run
        # Even a load without a failure may have been answered by another job's server on that port.
        reason = f"the server {_how_it_went(job)} during the load"
        return replace(run, job=job.id, measurement=measurement.spoilt("failed", reason))

    def remove_server(self) -> None:
        if self._server:
            self._cancel(self._server)
            self._server = None

    def _client_of(self, plan: Plan) -> Workload:
        asked = aiperf_job.client_of(plan)
        for earlier, pinned in self._clients:
            if earlier == asked:
                return pinned
        pinned = beside.with_its_image(asked, self._request, plan, self._listener)
        self._clients.append((asked, pinned))
        return pinned

    def _limit(self, server: Record, plan: Plan) -> None:
        try:
            server.control.limit_service(server, plan.time)
        except ServiceError as error:
            remedy = "If this machine goes down, the server stays until you cancel it."
            self._listener.note(Problem(error.problems[0].message, remedy))

    def _is_up(self, server: _Server) -> bool:
        if server.record is None:
            return False
        return server.job is not None and not _is_gone(observe([server.record])[0])

    def _cancel(self, server: _Server) -> None:
        """If that fails or is interrupted, the guard goes on trying."""
        try:
            remove_jobs(server.client_id, server.job_id)
        except NgcflowError as error:
            server.guard.fire()
            message = f"the server may still be running: {error.problems[0].message}"
            self._listener.note(Problem(message, f"Make sure with:  ngcflow cancel {server.job_id}"))
        except BaseException:
            server.guard.fire()
            raise
        else:
            server.guard.dismiss()


def _launched(job_id: str, launch: Callable[[], Record]) -> Record:
    try:
        return launch()
    except ServiceError as error:
        # If it may have started, the next run must not add another.
        if records.exists(job_id) and may_be_on_its_way(records.load(job_id)):
            raise Unreachable(*error.problems) from None
        raise


def _is_gone(job: Job) -> bool:
    return job.state in ENDED or (job.state == "unknown" and not job.in_doubt)


def _how_it_went(job: Job) -> str:
    if job.state == "unknown":
        return "reached its time limit, or was deleted,"
    return how_it_ended(job)


def remove_jobs(*job_ids: str | None) -> None:
    """It waits for their end, as the next server needs the GPUs and the port."""
    for job_id in filter(None, job_ids):
        with suppress(NotFound, WaitTimeout):
            if cancel_job(job_id, now=True):
                record = records.load(job_id)
                follow(record, None, None, Listener(), longest_pause=2, timeout=_SECONDS_TO_STOP)


class _Waiting(Listener):
    """Says whose progress it is. On this machine there is none to tell."""

    def __init__(self, listener: Listener, server: Record) -> None:
        super().__init__()
        self._listener = listener
        self._server = server

    def say(self, text: str) -> None:
        if not self._server.is_local:
            self._listener.say(f"The server: {text.splitlines()[0]}")


def _why_not_healthy(job: Job) -> str:
    if _is_gone(job):
        return f"the server {_how_it_went(job)} before it was healthy"
    if job.state == "running":
        return "the server was not healthy within serve.startup"
    return f"the server cannot start: {job.reason or job.state}"
