"""A client of a running service, as near to it as its target allows, and never through a tunnel."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from ngcflow.jobs import own_python, records
from ngcflow.jobs.commands import require_running
from ngcflow.jobs.images import pulling
from ngcflow.jobs.launch import check_and_fix, launch
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import Record
from ngcflow.jobs.request import Request, request_to_repeat
from ngcflow.jobs.states import Job
from ngcflow.jobs.status import observe
from ngcflow.jobs.submission import plan_request
from ngcflow.render.environment import LOOPBACK
from ngcflow.render.health import listening_at
from ngcflow.render.shell import user_options
from ngcflow.workload.export import workload_fields
from ngcflow.workload.hardware import site_of
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import NO_SITE, Site
from ngcflow.workload.values import Gpus
from ngcflow.workload.workload import Workload

# An engine refuses these for a container that joins the network of another.
_ABOUT_THE_NETWORK = r"--(net|dns|add-host|hostname|publish|expose|ip\b|mac-address)|-[pPh]"


def with_its_image(client: Workload, request: Request, service: Plan, listener: Listener) -> Workload:
    """Checks and pulls the client's image, which is best done before the service holds any GPU."""
    request = _request_for(client, request, service)
    planned = plan_request(request, listener, interactive=service.scheduler.is_batch)
    submission, image, _ = check_and_fix(planned, listener, asks_for_a_share=False)
    pulling.provide(submission.plan, image, listener, may_be_later=False)
    return replace(client, image=submission.plan.workload.image)


def url_for_a_client(service: Plan, job: Job) -> str:
    assert service.service
    if service.runtime is None:
        assert job.address
        return job.address
    if _joins_its_container(service):
        return f"http://{LOOPBACK}:{service.service.port.container}"
    address, port = listening_at(service)
    return f"http://{address or LOOPBACK}:{port}"


def launch_client(
    client: Workload, request: Request, service: Plan, job: Job, listener: Listener, job_id: str
) -> Record:
    """`service` is the plan of the running `job`, and `request` has its site."""
    request = _request_for(_in_its_network(client, service, job), request, service)
    if not service.scheduler.is_batch:
        return launch(request, listener, job_id=job_id)
    # Another job might wait for the node that the service fills. So the client is a step of the service's
    # own job, and a job on this machine starts that step and keeps its log.
    fields = json.dumps(workload_fields(request.read()))
    starter = own_python.command(run_in_its_job, job.id, job_id, fields)
    here = Workload(client.name, client.image, command=tuple(starter), gpus=Gpus(0))
    return launch(Request(here, NO_SITE, "host", allow_floating=True, force=True), listener, job_id=job_id)


def run_in_its_job(service_id: str, job_id: str, fields: str) -> int:
    record = records.load(service_id)
    (job,) = observe([record])
    require_running(job)
    request = request_to_repeat(service_id)
    site = _site_for_a_client(site_of(request.site), record.runtime)
    request = request._replace(workload=json.loads(fields), site=site, force=True)
    submission = plan_request(request, Listener(), job_id=job_id, interactive=True)
    return submission.control.run_shell(submission, beside=job)


def _request_for(client: Workload, request: Request, service: Plan) -> Request:
    site = _site_for_a_client(site_of(request.site), service.target.runtime)
    request = request.with_workload(client)._replace(site=site, target=service.target)
    return service.scheduler.control.request_beside(request, service)


def _site_for_a_client(site: Site, runtime: str) -> Site:
    # The service may have taken the last place in the queue.
    settings = {name: value for name, value in site.settings.items() if name != "max_queued"}
    if "options" in settings.get(runtime, {}):
        kept: list[str] = []
        for option in user_options(settings[runtime]["options"]):
            if not re.match(_ABOUT_THE_NETWORK, str(option.words[0])):
                kept += map(str, option.words)
        settings[runtime] = {**settings[runtime], "options": kept}
    return replace(site, settings=settings)


def _joins_its_container(service: Plan) -> bool:
    """A published port goes through the engine's proxy, which would be measured too."""
    return bool(service.runtime and service.runtime.has_own_network and not service.shares_network)


def _in_its_network(client: Workload, service: Plan, job: Job) -> Workload:
    if not service.runtime or not service.runtime.has_own_network:
        return client
    network = "host"
    if _joins_its_container(service):
        network = f"container:{service.name}-{job.id}"
    return replace(client, blocks={service.runtime.name: {"options": [f"--network={network}"]}})
