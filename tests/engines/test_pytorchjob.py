"""A PyTorchJob's pods, started as the operator would start them."""

import pytest
import yaml

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import until
from tests.engines.operators import create, get, kubectl, made
from tests.helpers import render

pytestmark = on("k8s")


class Job:
    def __init__(self, name):
        self.name = name

    def start(self, ranks, **fields):
        usual = {"image": f"{REGISTRY}/python:1", "gpus": 0, "nodes": 3, "command": "echo ran"}
        *services, job = yaml.safe_load_all(render("pytorchjob", name=self.name, **usual | fields).text)
        self._roles = job["spec"]["pytorchReplicaSpecs"]
        create(*services)
        for rank in ranks:
            self.add(rank)

    def add(self, rank):
        role = self._roles["Worker" if rank else "Master"]
        template = role["template"]
        labels = template["metadata"]["labels"] | {
            "training.kubeflow.org/replica-type": "worker" if rank else "master",
            "training.kubeflow.org/replica-index": str(max(rank - 1, 0)),
        }
        (container,) = template["spec"]["containers"]
        container = container | {"env": [*container["env"], {"name": "PET_NODE_RANK", "value": str(rank)}]}
        spec = template["spec"] | {"restartPolicy": role["restartPolicy"], "containers": [container]}
        pod = made("Pod", f"{self.name}-{rank}", labels=labels, spec=spec)
        pod["metadata"]["annotations"] = template["metadata"].get("annotations")
        create(pod)

    def status(self, rank):
        return get("pod", f"{self.name}-{rank}")["status"]

    def await_phase(self, phase, ranks):
        until(lambda: all(self.status(rank)["phase"] == phase for rank in ranks), phase)

    def restarts(self, rank):
        return sum(item["restartCount"] for item in self.status(rank).get("containerStatuses", []))


@pytest.fixture
def job(bench):
    yield Job(bench.name)
    kubectl("delete", "pods,services", f"--selector=app.kubernetes.io/instance={bench.name}", "--wait=false")


@thorough
def test_the_program_starts_once_all_pods_are_there(job):
    job.start(range(3))
    job.await_phase("Succeeded", range(3))
    assert kubectl("logs", f"{job.name}-2").stdout.endswith("ran\n")


@thorough
def test_pods_that_miss_another_fail(job):
    job.start([0, 2], kubernetes={"start_timeout": "5s"})
    job.await_phase("Failed", [0, 2])
    end = job.status(0)["initContainerStatuses"][0]["state"]["terminated"]
    assert (end["exitCode"], "did not all start and meet" in end["message"]) == (125, True)


@thorough
def test_with_retries_a_wait_uses_one_up_and_a_late_pod_still_joins(job):
    job.start([0, 1], retries=5, kubernetes={"start_timeout": "30s"})
    until(lambda: job.restarts(0), "a restart, which the operator counts")
    job.add(2)
    job.await_phase("Succeeded", range(3))


@thorough
def test_all_pods_restart_when_one_is_replaced(job):
    command = "if [ -e /dev/shm/begun ]; then exit; fi; touch /dev/shm/begun; echo up; "
    job.start(range(3), retries=5, command=command + '[ "$PET_NODE_RANK" = 2 ] || sleep 600')
    until(lambda: "up" in kubectl("logs", f"{job.name}-2", check=False).stdout, "the program")
    kubectl("delete", "pod", f"{job.name}-2")
    job.add(2)
    job.await_phase("Succeeded", range(3))
    assert min(job.restarts(0), job.restarts(1)) > 0
