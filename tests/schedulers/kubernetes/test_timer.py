"""The time limit of a benchmark's server."""

import json

import pytest

from ngcflow.errors import ServiceError
from ngcflow.jobs.record import Record
from ngcflow.processes import Done
from ngcflow.schedulers.kubernetes import timer
from ngcflow.schedulers.kubernetes.control import CONTROL
from ngcflow.schedulers.kubernetes.lasting.objects import MANAGED_BY, is_from_a_manifest
from ngcflow.schedulers.kubernetes.pods import INSTANCE

SERVER = Record(
    id="260101-aaaaa",
    name="llm",
    created=0,
    target="k8s",
    scheduler="kubernetes",
    runtime="job",
    image="r.io/llm:1",
    place={"name": "llm-1"},
    kind="deployment",
)


def cluster(monkeypatch, *, suspends=False, refuses=None):
    labels = {MANAGED_BY: "ngcflow", INSTANCE: "llm-1"}
    metadata = {"name": "llm-1", "uid": "of the server", "labels": labels}
    objects = {"server": {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}}

    def ask(place, verb, *arguments, stdin=b""):
        if verb == refuses:
            return Done(1, stderr=b"Forbidden")
        if verb == "create":
            job = objects["timer"] = json.loads(stdin)
            job["metadata"]["uid"] = "of the timer"
            job["spec"]["suspend"] = suspends
            return Done(0, json.dumps(job).encode())
        if verb == "patch":
            metadata.update(json.loads(arguments[-1].removeprefix("--patch="))["metadata"])
        return Done(0, json.dumps(objects["server"]).encode())

    monkeypatch.setattr(timer, "ask", ask)
    return objects


def test_a_server_and_its_timer_own_each_other_and_the_server_can_still_be_found(monkeypatch):
    objects = cluster(monkeypatch)
    CONTROL.limit_service(SERVER, None)
    assert objects["timer"]["spec"]["activeDeadlineSeconds"] == 4 * 3600
    assert objects["timer"]["metadata"]["ownerReferences"][0]["uid"] == "of the server"
    assert objects["server"]["metadata"]["ownerReferences"][0]["uid"] == "of the timer"
    assert is_from_a_manifest(objects["server"])


@pytest.mark.parametrize("trouble", [{"suspends": True}, {"refuses": "create"}, {"refuses": "patch"}])
def test_a_timer_that_will_not_work_is_reported(monkeypatch, trouble):
    cluster(monkeypatch, **trouble)
    with pytest.raises(ServiceError, match="the server has no time limit"):
        CONTROL.limit_service(SERVER, 60)
