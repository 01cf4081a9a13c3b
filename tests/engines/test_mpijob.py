"""An MPIJob's pods, started as the operator would start them, in images with and without an sshd."""

import os
import shutil
import socket
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import PATIENCE, until
from tests.engines.operators import create, get, kubectl, made
from tests.helpers import objects, write

TOOLS = "bash cat head mkdir sha256sum sleep".split()


def templates_of(**fields):
    roles = objects("mpijob", mpi=True, gpus=0, **fields)["MPIJob"]["spec"]["mpiReplicaSpecs"]
    return roles["Launcher"]["template"], roles["Worker"]["template"]


def as_the_operator_would(name, role, template):
    spec = template["spec"] | {"restartPolicy": "Never", "hostNetwork": True}
    spec["volumes"] += [
        {"name": "key", "secret": {"secretName": name, "defaultMode": 0o600}},
        {"name": "hosts", "configMap": {"name": name}},
    ]
    spec["containers"][0]["volumeMounts"] += [
        {"name": "key", "mountPath": "/root/.ssh"},
        {"name": "hosts", "mountPath": "/etc/mpi"},
    ]
    spec["containers"][0]["env"].append({"name": "K_MPI_JOB_ROLE", "value": role})
    return made("Pod", f"{name}-{role}", labels={"test": name}, spec=spec)


@on("k8s")
def test_ranks_start_on_a_worker_whose_image_has_no_sshd(bench):
    name = bench.name
    launcher, worker = templates_of(
        image=f"{REGISTRY}/mpi-python:1",
        tasks=2,
        workdir="/opt",
        # The lab has no other interface.
        env={"OMPI_MCA_oob_tcp_if_include": "lo", "WORD": "$(two) words"},
        command='echo "$K_MPI_JOB_ROLE $PWD $FROM_ENTRYPOINT $WORD"; exec allreduce',
    )
    labels = {"test": name}
    create(
        made("Secret", name, labels=labels, stringData={"id_rsa": "the job's key"}),
        # An address of this machine that Open MPI does not take for its own.
        made("ConfigMap", name, labels=labels, data={"hostfile": "127.0.0.2 slots=2\n"}),
        as_the_operator_would(name, "worker", worker),
        as_the_operator_would(name, "launcher", launcher),
    )

    def ended():
        return [role for role in ("launcher", "worker") if phase(role) in ("Succeeded", "Failed")]

    def phase(role):
        return get("pod", f"{name}-{role}")["status"]["phase"]

    try:
        first = until(ended, "the launcher's end")[0]
        log = kubectl("logs", f"{name}-{first}").stdout
        assert (first, phase(first)) == ("launcher", "Succeeded"), log
        assert kubectl("logs", f"{name}-worker").stdout == ""
    finally:
        kubectl("delete", "pods,secrets,configmaps", f"--selector=test={name}", "--wait=false")
    assert log.count("worker /opt yes $(two) words") == 2
    assert all(f"rank {rank} of 2, RANK={rank}, sum 1" in log for rank in "01")


@thorough
@on("k8s")
def test_only_workers_that_miss_another_pod_give_up(bench):
    labels = {"test": bench.name}
    shapes = {
        "whole": ["worker-0", "worker-1", "launcher"],
        "half": ["worker-0"],
        "unled": ["worker-0", "worker-1"],
        "nameless": ["worker-0"],
    }
    key = {"name": "key", "secret": {"secretName": bench.name}}
    # The lab's images have no getent.
    libraries = f"/lib/{sysconfig.get_config_var('MULTIARCH')}"
    fields = {
        "image": f"{REGISTRY}/python:1",
        "command": "true",
        "mounts": ["/usr/bin/getent:/usr/bin/getent:ro", f"{libraries}:{libraries}:ro"],
        "kubernetes": {"start_timeout": "40s", "host_paths": True},
    }
    items = [made("Secret", bench.name, labels=labels, stringData={"id_rsa": "the job's key"})]
    for shape, roles in shapes.items():
        name = f"{bench.name}-{shape}"
        spec = templates_of(name=name, nodes=2, **fields)[1]["spec"]
        spec["volumes"].append(key)
        spec["containers"][0]["volumeMounts"].append({"name": "key", "mountPath": "/root/.ssh"})
        if shape != "nameless":
            items.append(made("Service", name, labels=labels, spec={"clusterIP": "None", "selector": labels}))
        for role in roles:
            own = {"restartPolicy": "Never", "hostname": f"{name}-{role}", "subdomain": name}
            items.append(made("Pod", f"{name}-{role}", labels=labels, spec=spec | own))
    create(*items)

    def status(shape):
        return get("pod", f"{bench.name}-{shape}-worker-0")["status"]

    def last_words(shape):
        until(lambda: status(shape)["phase"] == "Failed", "the worker's end")
        return status(shape)["containerStatuses"][0]["state"]["terminated"]["message"]

    try:
        assert "workers did not all start" in last_words("half")
        assert "launcher did not start" in last_words("unled")
        assert (status("whole")["phase"], status("nameless")["phase"]) == ("Running", "Running")
        kubectl("delete", "pod", f"{bench.name}-whole-launcher")
        assert "launcher did not start" in last_words("whole")
    finally:
        kubectl("delete", "pods,secrets,services", f"--selector=test={bench.name}", "--wait=false")


class Pod:
    """A pod's script on this machine, with a folder for its root and only the programs named."""

    def __init__(self, root, port, programs, key="the job's key"):
        self.root, self.port = Path(root).resolve(), port
        write(self.root / "root/.ssh/id_rsa", key)
        write(self.root / "etc/mpi/hostfile", "")
        for folder in ("dev/shm", "bin"):
            (self.root / folder).mkdir(parents=True)
        for name in [*TOOLS, *programs]:
            (self.root / "bin" / name).symlink_to(shutil.which(name, path=os.defpath))

    def start(self, template):
        # Kubernetes reads $$ as $.
        argv = [word.replace("$$", "$") for word in template["spec"]["containers"][0]["args"]]
        for path in ("/root/.ssh", "/etc/mpi", "/dev/shm", "/run/sshd", "/usr/sbin/sshd"):
            argv[2] = argv[2].replace(path, f"{self.root}{path}")
        argv[2] = argv[2].replace("2222", str(self.port))
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(argv, env={"PATH": f"{self.root}/bin"}, stdin=subprocess.DEVNULL, **output)

    def finish(self, template):
        process = self.start(template)
        output = process.communicate(timeout=PATIENCE)[0]
        return process.returncode, output

    def add(self, path, text):
        write(self.root / path, f"#!/bin/bash\n{text}\n").chmod(0o755)


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=["perl", "python3"])
def port(request):
    """That of a worker whose image has only this language."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    worker = Pod("worker", port, [request.param]).start(templates_of()[1])
    until(lambda: is_open(port) or worker.poll() is not None, "the worker")
    yield port
    worker.terminate()
    assert worker.communicate()[0] == ""


def launch(port, command, **options):
    """With an mpirun that calls its agent as Open MPI's does."""
    launcher = Pod("launcher", port, [], **options)
    launcher.add("bin/mpirun", f"exec $OMPI_MCA_plm_rsh_agent $OMPI_MCA_plm_rsh_args 127.0.0.1 {command}")
    return launcher.finish(templates_of()[0])


def test_the_launcher_gets_a_commands_output_and_exit_code(port):
    assert launch(port, """echo '"a  b"; printf c >&2;' exit 7""") == (7, "a  b\nc")


def test_a_worker_runs_nothing_for_another_jobs_key(port, tmp_path):
    code, output = launch(port, f"mkdir {tmp_path}/made", key="another job's key")
    assert (code, (tmp_path / "made").exists()) == (255, False)
    assert "refused this job's key" in output


def test_an_image_with_an_sshd_uses_it():
    launcher, worker = templates_of()
    pod = Pod("pod", 2222, ["perl"])
    pod.add("usr/sbin/sshd", 'echo sshd "$@"')
    pod.add("bin/mpirun", 'echo "${OMPI_MCA_plm_rsh_agent:-ssh} $OMPI_MCA_plm_rsh_args"')
    assert pod.finish(worker)[1].startswith("sshd -De -f /dev/null -p 2222 ")
    assert pod.finish(launcher)[1].startswith("ssh -p 2222 ")


def test_a_worker_that_cannot_listen_says_what_its_image_needs():
    code, output = Pod("pod", 2222, []).finish(templates_of()[1])
    assert (code, "sshd, Perl or Python 3" in output) == (125, True)
