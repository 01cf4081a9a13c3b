"""A time limit for a service, which the cluster enforces by itself.

A Deployment cannot have a deadline. So its objects are given an owner that has one: a Job without pods, which
is deleted when it fails. The service owns that Job in turn, so that neither outlasts the other.
"""

from __future__ import annotations

import json

from ngcflow.errors import Problem, ServiceError
from ngcflow.jobs.record import Record
from ngcflow.jobs.refusals import client_problem
from ngcflow.processes import Done
from ngcflow.schedulers.kubernetes.kubectl import Object, ask
from ngcflow.schedulers.kubernetes.lasting.objects import KINDS, TIMER_SUFFIX

_NOT_SET = "the server has no time limit"


def set_timer(record: Record, seconds: int) -> None:
    name = record.place["name"]
    service = _object_in(ask(record.place, "get", KINDS[record.kind].resource, name, "--output=json"))
    pod = {"restartPolicy": "Never", "containers": [{"name": "unused", "image": record.image}]}
    manifest = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": f"{name}{TIMER_SUFFIX}", **_owned_by(service)},
        "spec": {
            "parallelism": 0,
            "activeDeadlineSeconds": seconds,
            "ttlSecondsAfterFinished": 0,
            "template": {"spec": pod},
        },
    }
    create = ["create", "--filename=-", "--output=json"]
    timer = _object_in(ask(record.place, *create, stdin=json.dumps(manifest).encode()))
    patch = json.dumps({"metadata": _owned_by(timer)})
    objects = f"--filename={record.path(record.artifact)}"
    done = ask(record.place, "patch", objects, "--type=merge", f"--patch={patch}")
    if done.code:
        raise ServiceError(client_problem(_NOT_SET, done))
    if timer["spec"].get("suspend"):  # Kueue may do that to every Job.
        raise ServiceError(Problem(f"{_NOT_SET} while the Job {name}{TIMER_SUFFIX} is suspended."))


def _object_in(done: Done) -> Object:
    try:
        item: Object = json.loads(done.stdout)
    except ValueError:
        raise ServiceError(client_problem(_NOT_SET, done)) from None
    return item


def _owned_by(owner: Object) -> Object:
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
    }
    return {"ownerReferences": [reference]}
