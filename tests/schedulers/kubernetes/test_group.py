"""The pods of a job on several nodes, as processes of this machine that meet on loopback."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.helpers import needs_bash, objects, render

pytestmark = needs_bash
UNTIL_STOPPED = "trap 'touch saved$RANK; exit 0' TERM; touch up$RANK; while :; do sleep 0.1; done"
TOOLS = "bash sh cat sleep touch grep sed true date rm".split()


class Pods:
    def __init__(self, listener):
        self.running = []
        self.variables = {}
        Path("bin").mkdir()
        for name in [*TOOLS, *listener]:
            Path("bin", name).symlink_to(shutil.which(name, path=os.defpath) or shutil.which(name))

    def start(self, ranks, **fields):
        # The name chooses the ports, which other tests may be using.
        name = f"test-{os.getpid()}"
        pod = objects(name=name, **{"nodes": 3, **fields})["Job"]["spec"]["template"]["spec"]
        for rank in map(str, ranks):
            self._start(pod, f"{name}-$next.{name}", JOB_COMPLETION_INDEX=rank, RANK=rank)
        return self.running

    def start_replicas(self, ranks, **fields):
        """Those of a PyTorchJob, with the labels that its Services select."""
        name = f"test-{os.getpid()}"
        *services, job = yaml.safe_load_all(render("pytorchjob", name=name, nodes=3, **fields).text)
        pod = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]
        selectors = {service["metadata"]["name"]: service["spec"]["selector"] for service in services}
        for rank in map(str, ranks):
            labels = selectors[f"{name}-peer-{rank}"]
            variables = {"RANK": rank, "PET_NODE_RANK": rank}
            if "initContainers" in pod:
                del variables["PET_NODE_RANK"]
                for item in pod["initContainers"][0]["env"]:
                    variables[item["name"]] = labels[item["valueFrom"]["fieldRef"]["fieldPath"].split("'")[1]]
            self._start(pod, f"{name}-peer-$next", **variables)

    def _start(self, pod, next_host, **variables):
        container = pod.get("initContainers", pod["containers"])[0]
        argv = []
        for word in container.get("command") or container["args"]:
            word = word.replace("$$", "$").replace(next_host, "127.0.0.1").replace("/dev/shm/", "shm$RANK-")
            argv.append(word.replace("/dev/termination-log", "message$RANK"))
        variables |= {"PATH": os.path.abspath("bin"), **self.variables}
        self.running.append(subprocess.Popen(argv, env=variables, start_new_session=True))

    def codes(self):
        """A container's other processes end with its first."""

        def have_ended():
            ended = [pod for pod in self.running if pod.poll() is not None]
            for pod in ended:
                kill(pod)
            return len(ended) == len(self.running)

        until(have_ended)
        return [pod.returncode for pod in self.running]


def kill(pod):
    with suppress(ProcessLookupError):
        os.killpg(pod.pid, signal.SIGKILL)


def until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def await_files(pattern, count):
    until(lambda: len(list(Path().glob(pattern))) == count)


@pytest.fixture
def pods(request):
    pods = Pods(getattr(request, "param", ["python3"]))
    yield pods
    for pod in pods.running:
        kill(pod)
        pod.wait()


@pytest.mark.parametrize("pods", [["python3"], ["perl"], []], indirect=True, ids=str)
def test_the_pods_meet_with_whatever_the_image_has(pods):
    pods.start(range(3))
    assert pods.codes() == [0, 0, 0]


def test_an_image_without_bash_starts_all_the_same(pods):
    Path("bin/bash").unlink()
    pods.start([0])
    assert pods.codes() == [0]


@pytest.mark.parametrize("pods", [[]], indirect=True)
def test_a_python_that_is_too_old_is_not_used(pods):
    Path("bin/python3").symlink_to(shutil.which("false"))
    pods.start([0], command="true", retries=1)
    assert pods.codes() == [0]


def test_the_program_keeps_its_own_variables(pods):
    pods.variables = {"rank": "8", "nodes": "all"}
    pods.start(range(3), command='[[ "$rank $nodes" == "8 all" ]]', retries=1)
    assert pods.codes() == [0, 0, 0]


def test_a_pod_gives_up_on_one_that_never_comes(pods):
    pods.start([0], kubernetes={"start_timeout": "1s"})
    assert pods.codes() == [125]
    assert "did not all start and meet within kubernetes.start_timeout" in Path("message0").read_text()


@pytest.mark.parametrize("fields", [{}, {"kubernetes": {"master": False}}, {"retries": 1}])
def test_the_pods_of_a_pytorchjob_meet(pods, fields):
    pods.start_replicas(range(3), command="true", **fields)
    assert pods.codes() == [0, 0, 0]
    assert not list(Path().glob("shm*"))


def test_a_pytorchjob_gives_up_on_a_missing_master(pods):
    pods.start_replicas([1], command="true", kubernetes={"start_timeout": "1s"})
    assert pods.codes() == [125]


def test_a_pytorchjob_that_is_started_as_a_gang_does_not_wait():
    assert "take_message" not in render("runai", nodes=2, kubernetes={"project": "a"}).text


def test_all_pods_save_when_one_is_evicted_even_one_that_had_finished(pods):
    command = f"if ((RANK == 2)); then touch up2; exit; fi; {UNTIL_STOPPED}"
    evicted = pods.start(range(3), command=command, retries=1)[1]
    await_files("up*", 3)
    evicted.terminate()
    assert pods.codes() == [122, 143, 122]
    assert sorted(path.name for path in Path().glob("saved*")) == ["saved0", "saved1"]


def test_an_error_that_follows_a_pods_sudden_loss_is_not_the_programs_own(pods):
    command = "touch up$RANK; until [ -e lost ]; do sleep 0.1; done; exit 1"
    lost = pods.start(range(3), command=command, retries=1)[1]
    await_files("up*", 3)
    kill(lost)
    Path("lost").touch()
    assert pods.codes() == [122, -signal.SIGKILL, 122]


@pytest.mark.parametrize(("code", "seen"), [(7, 7), (122, 1)])
def test_the_programs_own_error_is_every_pods(pods, code, seen):
    pods.start(range(3), command=f"if ((RANK == 1)); then exit {code}; fi; {UNTIL_STOPPED}", retries=1)
    assert pods.codes() == [seen] * 3


def test_only_the_loss_of_another_pod_is_ignored():
    spec = objects(nodes=4, retries=2)["Job"]["spec"]
    rules = [
        (rule["action"], rule.get("onExitCodes", {}).get("values"))
        for rule in spec["podFailurePolicy"]["rules"]
    ]
    assert rules == [("Ignore", None), ("Ignore", [122]), ("FailJob", [143])]
    assert (spec["backoffLimitPerIndex"], spec["maxFailedIndexes"]) == (2, 0)


@pytest.mark.parametrize(
    "fields",
    [
        {"kubernetes": {"group": False}},
        {"kubernetes": {"patch": {"spec": {"backoffLimit": 3}}}},
        {"env": {"MASTER_ADDR": "10.0.0.1"}},
    ],
)
def test_pods_that_may_not_meet_are_left_alone(fields):
    assert "initContainers" not in objects(nodes=2, **fields)["Job"]["spec"]["template"]["spec"]
    manifest = render("k8s", nodes=2, retries=1, **fields)
    assert "take_message" not in manifest.text
    assert "only the pod that was lost restarts" in str(manifest.notes)
