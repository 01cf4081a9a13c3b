"""Seeing into a job: each node's lines and shell, its port, and what it has used."""

import re

from tests.engines.conftest import on, thorough
from tests.engines.drivers import output_of, until
from tests.engines.launcher import WAITING

SMALL = {"cpus": 1, "memory": "100M"}
TWO_NODES = """
echo "out $PET_NODE_RANK"; echo "err $PET_NODE_RANK" >&2
echo "${SLURMD_NODENAME:-$HOSTNAME}" >/seen/begun$PET_NODE_RANK
until [ -e /seen/go ]; do sleep 0.2; done
printf "%03000d\\n" $PET_NODE_RANK; echo "last $PET_NODE_RANK"
"""


@on("pyxis", "k8s", more=["slurm-apptainer", "pbs"])
def test_each_node_has_its_own_lines_and_its_own_shell(ngc, engine):
    job = ngc.detach(command=TWO_NODES, nodes=2, **SMALL)
    ngc.await_count("begun*", 2)
    ngc.await_job(job, lambda job: job["state"] == "running")
    # PBS reaches a node by ssh, for which the lab has no server.
    for rank in () if engine == "pbs" else ("1", "0"):
        where = ngc(
            "shell", "--job", job, "--node", rank, "--", "bash", "-c", "echo ${SLURMD_NODENAME:-$HOSTNAME}"
        )
        assert where.stdout == (ngc.seen / f"begun{rank}").read_text()
    assert "Give a rank or a name: 0 (" in ngc("shell", "--job", job, "--node", "2", code=125).stderr
    (ngc.seen / "go").touch()
    assert ngc.await_end(job)["state"] == "succeeded"

    whole = ngc("logs", job).stdout
    for rank in (0, 1):
        own = ngc("logs", job, "--rank", str(rank)).stdout.splitlines()
        assert {f"out {rank}", f"err {rank}", f"{rank:03000}", f"last {rank}"} <= set(own)
        assert f"out {1 - rank}" not in own
        assert whole.count(f"last {rank}\n") == 1
    assert ngc("logs", job, "--rank", "1", "--tail", "2").stdout.splitlines() == own[-2:]


@thorough
@on("slurm-apptainer", more=["pyxis"])
def test_a_requeued_job_adds_up_its_attempts_and_keeps_its_nodes_lines(ngc):
    command = """
    echo "attempt ${SLURM_RESTART_COUNT:-0} on $PET_NODE_RANK"
    [ ! -e /seen/go ] || exit 0
    trap 'echo "saved $PET_NODE_RANK"; exit 0' TERM
    sleep 2; touch /seen/begun$PET_NODE_RANK; while :; do sleep 0.2; done
    """
    job = ngc.detach(command=command, nodes=2, output="out", retries=1, time="20m", **SMALL)
    ngc.await_count("begun*", 2)
    (ngc.seen / "go").touch()
    output_of("scontrol", "requeue", ngc.job()["scheduler_id"])
    ended = ngc.await_job(job, lambda job: job["state"] == "succeeded")
    assert ended["restarts"] == 1
    assert ended["seconds"] >= 2
    own = re.findall(r"(?m)^(?:attempt|saved).*", ngc("logs", job, "--rank", "1").stdout)
    assert list(dict.fromkeys(own)) == ["attempt 0 on 1", "saved 1", "attempt 1 on 1"]
    assert (ngc.folder / "out/job.log").read_text().count("attempt") == 4
    assert [path.name for path in ngc.folder.glob("out/[!.]*")] == ["job.log"]


@on("docker", more=["slurm-apptainer", "pbs"])
def test_two_notebooks_have_two_ports(ngc, engine):
    command = f"echo $NGCFLOW_ADDRESS $NGCFLOW_PORT >/seen/at$NGCFLOW_JOB_ID; {WAITING}"
    jobs = [ngc.detach(command=command, ports=[8888], **SMALL) for _ in range(2)]
    ports = set()
    for job in jobs:
        file = ngc.seen / f"at{job}"
        port = until(lambda file=file: file.exists() and file.read_text(), file.name).split()[1]
        ports.add(port)
        assert ngc.await_job(job, lambda job: job["ports"])["ports"] == [int(port)]
        assert f"port {port} " in ngc("status", job).stdout
        if engine == "docker":
            assert output_of("docker", "port", f"{ngc.bench.name}-{job}", port).strip() == f"127.0.0.1:{port}"
    assert len(ports) == 2


@thorough
@on("k8s")
def test_a_replaced_pod_is_a_restart(ngc):
    command = "[ ! -e /seen/begun ] || exit 0; sleep 2; touch /seen/begun; exit 143"
    job = ngc.detach(command=command, retries=1, **SMALL)
    ended = ngc.await_job(job, lambda job: job["state"] == "succeeded")
    ngc("cancel", job)
    assert ended["restarts"] == ngc.job(job)["restarts"] == 1
    assert 2 <= ended["seconds"] == ngc.job(job)["seconds"]


@on("k8s")
def test_following_a_pod_from_its_tail(ngc):
    job = ngc.detach(command=f"seq 20000; {WAITING}", **SMALL)
    until(lambda: ngc("logs", job, "--tail", "1").stdout == "begun\n", "its lines")
    follower = ngc.spawn("logs", "-f", job, "--tail", "2")
    assert follower.stdout.readline() + follower.stdout.readline() == "20000\nbegun\n"
    (ngc.seen / "go").touch()
    assert ngc.finish(follower).stdout == "ending\n"
