"""Jobs on the pod network: pods that meet, restart together, and bring their code along."""

import hashlib
import json
import os
import random
import sysconfig

import pytest

from tests.engines.conftest import REGISTRY, thorough
from tests.engines.drivers import until
from tests.engines.operators import create, get, kubectl, made, quick

__all__ = ["quick"]
pytestmark = pytest.mark.parametrize("engine", ["k8s"])

# The first attempt goes on until it is evicted, and the second takes three more steps.
TRAINING = """
import os, pathlib, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
checkpoint = pathlib.Path("/output/checkpoint")
first = step = int(checkpoint.read_text()) if checkpoint.exists() else 0
while first == 0 or step < first + 3:
    total = torch.tensor([dist.get_rank() + 1])
    dist.all_reduce(total)
    step += 1
    if dist.get_rank() == 0:
        pathlib.Path("/output/next").write_text(str(step))
        os.replace("/output/next", checkpoint)
    time.sleep(0.5)
pathlib.Path(f"/seen/rank{dist.get_rank()}").write_text(f"{first} {step} {total.item()}")
dist.barrier()
dist.destroy_process_group()
"""
WAITS_ONCE = """
if mkdir /seen/begun$PET_NODE_RANK; then while :; do sleep 0.2; done; fi
touch /seen/again$PET_NODE_RANK
"""


def objects_of(job, kind, *flags):
    return get(kind, f"--selector=app.kubernetes.io/instance={job['scheduler_id']}", *flags)["items"]


def running_pods(job, count, *flags):
    def found():
        pods = objects_of(job, "pods", "--field-selector=status.phase=Running", *flags)
        return len(pods) == count and sorted(pod["metadata"]["name"] for pod in pods)

    return until(found, "the pods")


def evict(pod, namespace="default"):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    address = f"/api/v1/namespaces/{namespace}/pods/{pod}/eviction"
    kubectl("create", "--raw", address, "--filename=-", text=json.dumps(eviction))


@pytest.fixture
def namespace(quick):
    name = quick.bench.name
    create(made("Namespace", name))
    yield name
    kubectl("delete", "namespace", name, "--wait=false")


def start(quick, **fields):
    quick("run", quick.workload(**fields), "--detach")
    return quick.job()


def test_two_nodes_all_reduce_and_go_on_from_their_checkpoint_after_an_eviction(quick):
    (quick.seen / "train.py").write_text(TRAINING)
    # The kubelet pulls one image at a time, so one with PyTorch would hold up the pods of other tests.
    torch = os.environ["LAB_TORCH"]
    libraries = f"/lib/{sysconfig.get_config_var('MULTIARCH')}"
    fields = {
        "image": f"{REGISTRY}/python:1",
        "mounts": ["seen:/seen", f"{torch}:{torch}:ro", f"{libraries}:{libraries}:ro"],
        "command": f"{torch}/bin/python -m torch.distributed.run /seen/train.py",
        "output": "out",
    }
    job = start(quick, nodes=2, retries=2, **fields)
    until((quick.folder / "out/checkpoint").exists, "the first checkpoint")
    evict(running_pods(job, 2)[1])
    ended = quick.await_end(job["id"])
    assert ended["state"] == "succeeded", quick("logs").stdout
    (result,) = {(quick.seen / f"rank{rank}").read_text() for rank in "01"}
    first, last, total = map(int, result.split())
    assert (first > 0, last - first, total) == (True, 3, 3)
    quick("cancel", job["id"])


@thorough
def test_20_mb_of_code_are_plain_files_in_a_restricted_pod_and_in_its_replacement(quick, namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    code = quick.bench.mkdir("code")
    (code / "data").mkdir()
    weights = random.Random(0).randbytes(20_000_000)
    (code / "data/é weights.bin").write_bytes(weights)
    (code / "run.sh").write_text(
        "#!/bin/bash -e\nfind data -type f -exec sha256sum {} +\necho more >>data/*.bin\nmv data moved\n"
        "echo ready\nuntil [ -e /tmp/go ]; do sleep 0.2; done\n"
    )
    (code / "run.sh").chmod(0o755)
    quick.site(kubernetes={"namespace": namespace, "pod_security": "restricted", "host_paths": False})
    job = start(quick, code="code", command=["./run.sh"], retries=1, mounts=None, user="image")
    where = f"--namespace={namespace}"

    def ready_pod(other_than=None):
        until(lambda: running_pods(job, 1, where) != [other_than], "a new pod")
        (pod,) = running_pods(job, 1, where)
        log = until(lambda: "ready" in (text := kubectl("logs", where, pod).stdout) and text, "its log")
        assert log == f"{hashlib.sha256(weights).hexdigest()}  data/é weights.bin\nready\n"
        return pod

    first = ready_pod()
    evict(first, namespace)
    # The pod may end before kubectl has its answer.
    kubectl("exec", where, ready_pod(other_than=first), "--", "touch", "/tmp/go", check=False)
    assert quick.await_end(job["id"])["state"] == "succeeded"
    assert objects_of(job, "configmaps", where) == []


def test_a_job_with_only_some_of_its_pods_gives_their_gpus_back(quick, namespace):
    hard = {"requests.nvidia.com/gpu": "1"}
    create(made("ResourceQuota", "gpus", namespace=namespace, spec={"hard": hard}))
    quick.site(kubernetes={"namespace": namespace, "start_timeout": "2s"})
    quick("run", quick.workload(command="probe", nodes=2, gpus=1), "--force", "--detach")
    job = quick.await_end("last")
    assert (job["state"], job["exit_code"], quick.bench.records()) == ("failed", 125, [])
    assert "did not all start and meet" in job["reason"]


@thorough
def test_large_code_goes_when_its_job_has_been_deleted_by_hand(quick):
    (quick.bench.mkdir("code") / "data").write_bytes(random.Random(0).randbytes(1_500_000))
    quick.site(kubernetes={"host_paths": False})
    job = start(quick, code="code", command="sleep 600", mounts=None)
    assert len(objects_of(job, "configmaps")) == 2
    kubectl("delete", "job", job["scheduler_id"])
    assert (quick.job()["state"], objects_of(job, "configmaps")) == ("unknown", [])


@thorough
def test_a_pod_that_ends_long_before_the_other_stops_nothing(quick):
    job = start(quick, command="probe; sleep $((PET_NODE_RANK * 45))", nodes=2, retries=1)
    assert (quick.await_end(job["id"])["state"], len(quick.bench.records())) == ("succeeded", 2)
    quick("cancel", job["id"])


@thorough
def test_the_programs_own_error_on_one_node_restarts_none(quick):
    command = "probe; ((PET_NODE_RANK == 0)) || exit 3; while :; do sleep 0.2; done"
    job = quick.await_end(start(quick, command=command, nodes=2, retries=2)["id"])
    assert (job["state"], job["exit_code"], len(quick.bench.records()) <= 2) == ("failed", 3, True)
    quick("cancel", job["id"])


@thorough
def test_three_pods_restart_when_one_is_deleted_by_force(quick):
    job = start(quick, command=WAITS_ONCE, nodes=3, retries=1)
    quick.await_count("begun*", 3)
    kubectl("delete", "pod", running_pods(job, 3)[0], "--force", "--grace-period=0")
    assert quick.await_end(job["id"])["state"] == "succeeded"
    assert len(list(quick.seen.glob("again*"))) == 3
    quick("cancel", job["id"])


@thorough
def test_the_time_limit_counts_once_for_all_pods(quick):
    job = start(quick, command="probe; while :; do sleep 0.2; done", nodes=2, retries=1, time="30s")
    assert (quick.await_end(job["id"])["state"], len(quick.bench.records())) == ("timeout", 4)
    quick("cancel", job["id"])
