"""`stall` on real engines. The runs of PyTorch, and most engines, need LAB_EVERYTHING."""

import json
import os

from tests.engines.conftest import LOCAL, REGISTRY, on, thorough
from tests.engines.drivers import output_of, until

# In the first attempt, the last rank stops itself and the others wait. None polls, which could pass for work.
WITHOUT_TORCH = """
if mkdir "/seen/once$RANK"; then
  if ((RANK == WORLD_SIZE - 1)); then kill -STOP $$; fi
  sleep 9999
fi
echo "rank $RANK is done"
"""
TRAINING = """
import os, pathlib, signal, torch, torch.distributed as dist
dist.init_process_group("gloo")
checkpoint = pathlib.Path("/output/checkpoint")
first = int(checkpoint.read_text()) if checkpoint.exists() else 0
for step in range(first, 6):
    if step == 3 and first == 0 and dist.get_rank() == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
    dist.all_reduce(torch.ones(8))
    if dist.get_rank() == 0:
        print("step", step)
        checkpoint.write_text(str(step + 1))
"""
# Only the last node writes, for over twice the limit, and neither prints.
SAVING = """
if ((PET_NODE_RANK == PET_NNODES - 1)); then
  for part in $(seq 40); do echo "$part" >>/output/checkpoint; sleep 0.5; done
  touch /seen/done
fi
until [ -e /seen/done ]; do sleep 1; done
"""


def nodes_on(engine):
    return 1 if engine in (*LOCAL, "pod") else 2


@on("pyxis", more=("docker", "enroot", "apptainer", "slurm-apptainer", "slurm-docker", "pbs", "k8s"))
def test_a_job_with_a_stopped_rank_is_restarted(ngc, engine):
    fields = {"command": WITHOUT_TORCH, "nodes": nodes_on(engine), "tasks": 2, "stall": "3s", "retries": 1}
    if engine == "k8s":
        fields["output"] = "out"
    log = ngc("run", ngc.workload(**fields)).stdout + ngc("logs").stdout
    assert f"why=stopped rank={2 * nodes_on(engine) - 1}" in log
    assert "rank 0 is done" in log
    assert (ngc.job()["state"], ngc.job()["restarts"]) == ("succeeded", 1)


@thorough
@on("k8s", more=("docker", "apptainer", "pod", "pyxis", "slurm-apptainer", "pbs"))
def test_without_retries_it_fails_and_the_rank_is_named(ngc, engine):
    fields = {"command": WITHOUT_TORCH, "nodes": nodes_on(engine), "tasks": 2, "stall": "3s", "output": "out"}
    said = " ".join(ngc("run", ngc.workload(**fields), code=121).stderr.split())
    assert "[stalled]" in said
    assert f"stands out: rank {2 * nodes_on(engine) - 1} on " in said
    assert "stalled" in ngc.job()["reason"]


@on("slurm-docker", more=("docker", "pyxis", "pbs", "k8s"))
def test_a_long_silent_save_is_left_alone(ngc, engine):
    ngc("run", ngc.workload(command=SAVING, nodes=nodes_on(engine), stall="8s", output="out"))
    assert (ngc.folder / "out/checkpoint").read_text().endswith("40\n")
    assert not list(ngc.folder.glob("out/*stall*"))


@thorough
@on("slurm-docker", more=("docker", "apptainer", "pyxis", "slurm-apptainer", "k8s"))
def test_explain_looks_into_a_job_that_runs(ngc, engine):
    job_id = ngc.detach(command=WITHOUT_TORCH, nodes=nodes_on(engine), tasks=2)
    ngc.await_count("once*", 2 * nodes_on(engine))
    ngc.await_job(job_id, lambda job: job["state"] == "running")
    # On a busy machine, a node may not answer in time.
    causes = until(
        lambda: json.loads(ngc("explain", job_id, "--json", code=None).stdout)["causes"], "a cause"
    )
    assert f"stands out: rank {2 * nodes_on(engine) - 1} on " in causes[0]["summary"]
    assert until(lambda: ngc.job(job_id)["silent_seconds"], "a silence") > 0
    assert ngc.job(job_id)["state"] == "running"


def training(ngc, engine, **more):
    (ngc.seen / "train.py").write_text(TRAINING)
    fields = {"image": f"{REGISTRY}/torch:1", "command": "torchrun /seen/train.py", "nodes": 2}
    if engine in LOCAL:
        # Its traceback would reach ngcflow's stderr, and be taken for ngcflow's own.
        fields |= {"command": "exec torchrun --nproc-per-node=2 /seen/train.py 2>&1", "nodes": 1}
    fields["stall"] = "15s"
    if engine != "k8s":
        fields["env"] = {"GLOO_SOCKET_IFNAME": "lo"}
    return ngc.workload(output="out", **fields, **more)


@thorough
@on("docker", "slurm-docker", "pyxis", "k8s")
def test_the_stopped_rank_of_torchrun_is_named(ngc, engine):
    said = " ".join(ngc("run", training(ngc, engine), code=121).stderr.split())
    assert "stands out: rank 1 on " in said
    assert "at /seen/train.py:9" in said


@thorough
@on("docker", "slurm-docker", "pyxis", "k8s")
def test_two_ranks_of_torchrun_go_on_from_their_checkpoint(ngc, engine):
    ngc("run", training(ngc, engine, retries=1))
    steps = [line[-1] for line in ngc("logs").stdout.splitlines() if line[:-1].endswith("step ")]
    assert steps == list("012345")
    assert ngc.job()["restarts"] == 1


@thorough
@on("docker", "pyxis", "slurm-apptainer", "pbs")
def test_mpi_ranks_that_wait_for_a_stopped_one_end_as_stalled(ngc, engine):
    fields = {"image": f"{REGISTRY}/mpi:1", "mpi": True, "nodes": nodes_on(engine), "stall": "3s"}
    fields |= {"tasks": 2 // nodes_on(engine), "command": "((RANK == 0)) || kill -STOP $$; allreduce"}
    said = " ".join(ngc("run", ngc.workload(**fields), code=121).stderr.split())
    assert "stands out: rank 1 on " in said


@thorough
@on("pyxis")
def test_the_time_for_which_a_job_is_suspended_does_not_count(ngc):
    command = "touch /seen/begun$PET_NODE_RANK; until [ -e /seen/go ]; do sleep 1; done"
    job_id = ngc.detach(command=command, nodes=2, stall="15s")
    ngc.await_count("begun*", 2)
    number = ngc.job(job_id)["scheduler_id"]
    assert os.system(f"scontrol suspend {number} && sleep 40 && scontrol resume {number} && sleep 4") == 0
    assert output_of("squeue", "--noheader", f"--jobs={number}", "--format=%T") == "RUNNING"
    (ngc.seen / "go").touch()
    assert ngc.await_end(job_id)["state"] == "succeeded"


@thorough
@on("slurm-docker")
def test_a_requeued_job_notes_no_failure_though_slurm_does_not_answer(ngc):
    is_the_question = """[[ $SLURM_JOB_ID && "$1 $2" == "show job" ]]"""
    env = ngc.tool("scontrol", f'{is_the_question} || exec "$real" "$@"; touch {ngc.folder}/asked')
    ngc("run", ngc.workload(command=WITHOUT_TORCH, tasks=2, stall="3s", retries=1), env=env)
    (events,) = ngc.folder.glob("state/ngcflow/jobs/*/events")
    assert (ngc.folder / "asked").exists()
    assert " 121 requeued\n" in events.read_text()
