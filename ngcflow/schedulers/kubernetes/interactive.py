"""Reaching into the cluster: a shell in a pod, and a service's port."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ngcflow.errors import NgcflowError, fault
from ngcflow.jobs.nodes import rank_of
from ngcflow.jobs.record import WORKLOAD, Record
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import Job
from ngcflow.schedulers.kubernetes.kind import pod_scheduler_of
from ngcflow.schedulers.kubernetes.kubectl import Object, kubectl
from ngcflow.schedulers.kubernetes.pods import container_of, index_of, is_mpi_worker, pods_of
from ngcflow.workload.loading import load_workload
from ngcflow.workload.targets import Target

if TYPE_CHECKING:
    from ngcflow.jobs.submission import Submission
    from ngcflow.workload.plan import Plan

# An idle pod holds its GPUs even if ngcflow is killed, so it always has a limit.
_IDLE_SECONDS = 12 * 3600


def idle_pod(shell: Submission) -> Request:
    """A plain pod, which keeps the scheduler that the target stood for."""
    workload = shell.request.read()
    seconds = shell.plan.time or _IDLE_SECONDS
    settings = dict(workload.blocks.get("kubernetes", {}))
    pod_scheduler = pod_scheduler_of(shell.plan)
    if pod_scheduler:
        settings["scheduler"] = pod_scheduler
    idle = replace(
        workload,
        name=f"{workload.name}-shell",
        command=("sleep", str(seconds)),
        time=seconds,
        serve=None,
        blocks={**workload.blocks, "kubernetes": settings},
    )
    return shell.request.with_workload(idle)._replace(site=shell.site, target=Target("kubernetes", "pod"))


def job_beside(client: Request, service: Plan) -> Request:
    """A plain Job, without the settings that were meant for the service's object or its GPUs."""
    own = service.workload.blocks.get("kubernetes", {})
    settings = {key: value for key, value in own.items() if key not in ("kind", "patch", "node_selector")}
    pod_scheduler = pod_scheduler_of(service)
    if pod_scheduler:
        settings["scheduler"] = pod_scheduler
    workload = replace(client.read(), blocks={"kubernetes": settings})
    return client.with_workload(workload)._replace(target=Target("kubernetes", "job"))


def on_node(record: Record, job: Job, node: str) -> Job:
    """Two of its pods may share a machine, so the job's `node` becomes the name of the pod."""
    pods = running_pods(record, job)
    if record.kind == "mpijob":
        pods = [pod for pod in pods if is_mpi_worker(pod)] or pods
    if node in [pod["metadata"]["name"] for pod in pods]:
        return replace(job, node=node)
    by_rank = dict(enumerate(pods))
    if record.nodes > 1 and record.kind != "mpijob" and not record.service:
        by_rank = {index_of(pod) or 0: pod for pod in pods}
    ranks = range(max(record.nodes, len(by_rank)))
    names = [by_rank[rank]["spec"].get("nodeName", "") if rank in by_rank else "" for rank in ranks]
    rank = rank_of(node, names, job)
    if rank not in by_rank:
        remedy = f"See why with:  ngcflow status {record.id}"
        raise fault(f"node {rank} of job {record.id} has no running pod.", remedy)
    return replace(job, node=by_rank[rank]["metadata"]["name"])


def running_pods(record: Record, job: Job) -> list[Object]:
    """The first node's comes first. Of an array, only those of the one copy that `job` stands for."""
    pods = [pod for pod in pods_of(record) if pod["status"].get("phase") == "Running"]
    if len(job.copies) == 1:
        position = list(record.indices).index(job.copies[0].index)
        pods = [pod for pod in pods if (index_of(pod) or 0) == position]
    if not pods:
        raise fault(f"job {record.id} has no running pod.", f"See why with:  ngcflow status {record.id}")
    return sorted(pods, key=lambda pod: index_of(pod) or 0)


def exec_command(record: Record, job: Job, command: Sequence[str]) -> list[str]:
    """In the pod that `on_node` has chosen, or else in the first."""
    pods = running_pods(record, job)
    pod = next((pod for pod in pods if pod["metadata"]["name"] == job.node), pods[0])
    argv = kubectl(record.place, "exec", "-i")
    if sys.stdin.isatty():
        argv.append("-t")
    return [*argv, pod["metadata"]["name"], f"--container={container_of(pod)}", "--", *command]


def port_forwarding(record: Record, job: Job) -> list[str]:
    argv = ["kubectl"]
    if record.place.get("namespace"):
        argv += ["-n", record.place["namespace"]]
    if not record.service:
        return _to_a_jobs_ports(record, argv)
    is_inside_the_cluster = ".svc" in (job.address or "")
    if not (job.healthy and is_inside_the_cluster):
        return []
    server = f"service/{record.place['name']}"
    if record.kind == "knative":
        # Knative's own Service selects no pods; each revision has a Deployment.
        revision = record.place.get("revision", f"{record.place['name']}-00001")
        server = f"deployment/{revision}-deployment"
    port = record.service["port"]
    own_port = next(iter(record.ports), port)
    argv += ["port-forward", server, f"{own_port}:{port}"]
    return [f"To reach it from your own machine:  {shlex.join(argv)}"]


def _to_a_jobs_ports(record: Record, argv: list[str]) -> list[str]:
    """Only where the name of the job leads kubectl to its one pod."""
    if record.kind not in ("job", "pod") or record.array or record.nodes > 1 or not record.ports:
        return []
    with suppress(NgcflowError):
        ports = load_workload(record.path(WORKLOAD)).ports
        forward = [*argv, "port-forward", f"{record.kind}/{record.place['name']}"]
        forward += [f"{port.host}:{port.container}" for port in ports]
        return [f"To reach it from your own machine:  {shlex.join(forward)}"]
    return []
