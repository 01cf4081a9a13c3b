"""What `status` tells of a job's time, GPUs, restarts and output."""

import json
import time
from pathlib import Path

import pytest

import ngcflow
from ngcflow.jobs import records
from ngcflow.jobs.states import stamp
from tests.helpers import IMAGE, needs_bash, run, run_json, write
from tests.jobs.conftest import recorded

pytestmark = needs_bash
NO_JOBS = "JOBID|TASK|STATE|EXIT|NODES|START|END|REASON|COMMAND|\n"
AN_HOUR = "start 1000 7 n1\nend 4600 0 exit\n"
RESTARTED = "start 1000 7 n1\nend 2800 124 requeued\nstart 9000 7 n2\nend 10800 0 exit\n"


@pytest.fixture
def forgotten(tools):
    """Makes the record of a job that its scheduler no longer knows."""
    tools.add("squeue", NO_JOBS)

    def make(events=AN_HOUR, job_id="a", workload=None, site=None, **fields):
        record = recorded(job_id, events=events, **fields)
        write(record.path("workload.json"), json.dumps({"gpus": "1", **(workload or {})}))
        write(record.path("site.json"), json.dumps({"scheduler": "slurm", **(site or {})}))
        return record

    return make


def figures(name="last"):
    job = run_json("status", name)["jobs"][0]
    return job["gpus"], job["seconds"], job["gpu_hours"], job["restarts"]


def test_attempts_add_up_without_the_wait_between_them(forgotten, tools):
    record = forgotten(RESTARTED, workload={"gpus": "h100:4"}, nodes=2)
    assert figures() == (8, 3600, 8.0, 1)
    tools.add("squeue", code=1)
    assert figures() == (8, 3600, 8.0, 1)
    assert run("status").stdout.splitlines()[1].split() == "a train succeeded 1:00:00 8 8.00 1".split()
    (stored,) = records.load(record.id).outcome
    assert set(stored) == {"state", "exit_code", "reason", "stuck", "node", "started", "ended", "index"}


@pytest.mark.parametrize(
    ("gpus", "site", "expected"),
    [
        ("0", {}, 0),
        ("0.25", {}, 0.25),
        ("mig-3g.40gb:2", {}, pytest.approx(6 / 7, abs=1e-5)),
        ("device=0,3", {}, 2),
        ("device=0:1", {}, None),
        ("memory=20G", {}, None),
        ("all", {}, None),
        ("all", {"gpus_per_node": 8}, 8),
        ("all", {"partitions": {"old": {"gpus_per_node": 4}}, "slurm": {"partition": "old"}}, 4),
        ("nonsense", {}, None),
    ],
)
def test_a_part_of_a_gpu_counts_as_that_part(forgotten, gpus, site, expected):
    forgotten(workload={"gpus": gpus}, site=site)
    assert figures() == (expected, 3600, expected, 0)


def test_an_attempt_without_an_end_is_unknown_and_left_out_of_the_total(forgotten):
    forgotten(job_id="a")
    forgotten("start 500 8 n1\n" + AN_HOUR, job_id="b", scheduler_id="8")
    assert figures("b") == (1, None, None, 1)
    assert run_json("status")["total"] == {"gpu_hours": 1.0, "unknown": 1}
    assert run_json("status", "b")["total"] == {"gpu_hours": None, "unknown": 1}
    assert "1.00 GPU hours in 1 job, not counting 1 whose hours are not known" in run("status").stderr


@pytest.mark.parametrize(("state", "seconds"), [("RUNNING", 1900), ("PENDING", 100)])
def test_a_job_that_is_not_over_counts_until_now(forgotten, tools, state, seconds):
    events = "start 1000 7 n1\nend 1100 124 requeued\n"
    if state == "RUNNING":
        events += f"start {int(time.time()) - 1800} 7 n1\n"
    record = forgotten(events)
    tools.add("squeue", f"7|N/A|{state}|0|n1|1000|2000|None|{record.path(record.artifact)}|\n")
    assert seconds <= figures()[1] < seconds + 60


def test_the_copies_of_a_large_sweep(forgotten):
    workload = {"gpus": "2", "output": "${HOME}/runs/${NGCFLOW_INDEX}", "sweep": {"SEED": list(range(1000))}}
    record = forgotten("", workload=workload, array=[0, 999, 1])
    for index in range(1000):
        write(record.path(f"events.{index}"), f"start 1000 7 n1\nend 1036 {int(index == 777)} exit\n")
    for _ in range(3):  # As it ends, from its outcome, and from the figures that were kept.
        assert figures() == (2, 36000, 20.0, 0)
    assert ngcflow.list_jobs("a")[0].output == f"{Path.home()}/runs/{{index}}"
    (copy,) = ngcflow.list_jobs("a_777")
    assert (copy.output, copy.settings, copy.gpu_hours) == (f"{Path.home()}/runs/777", {"SEED": "777"}, 0.02)
    shown = run("status", "a").stdout.splitlines()
    assert "copy 777 failed (1) 0:00:36 SEED=777".split() in [line.split() for line in shown]
    assert len(shown) < 70
    assert "950 more copies" in shown[-2]


def test_a_job_on_this_machine():
    workload = {
        "image": IMAGE,
        "command": "exit $NGCFLOW_INDEX",
        "gpus": 0,
        "array": "0-1",
        "output": "o/{index}",
    }
    job = ngcflow.wait_job(ngcflow.start_workload(workload, target="host"))
    assert (job.gpus, job.gpu_hours, job.restarts) == (0, 0, 0)
    assert [(copy.state, copy.output) for copy in job.copies] == [
        ("succeeded", str(Path("o/0").absolute())),
        ("failed", str(Path("o/1").absolute())),
    ]


def pod(name, started, ended=None, code=0):
    state = {"running": {"startedAt": stamp(started)}}
    phase = "Running"
    if ended:
        state = {"terminated": {"startedAt": stamp(started), "finishedAt": stamp(ended), "exitCode": code}}
        phase = "Failed" if code else "Succeeded"
    return {
        "kind": "Pod",
        "metadata": {
            "name": name,
            "creationTimestamp": stamp(started),
            "labels": {"app.kubernetes.io/instance": "j"},
        },
        "spec": {"containers": [{"name": "main"}]},
        "status": {"phase": phase, "containerStatuses": [{"name": "main", "state": state}]},
    }


def show(tools, status, *pods):
    job = {"kind": "Job", "metadata": {"name": "j", "labels": {"app.kubernetes.io/instance": "j"}}}
    items = [{**job, "spec": {}, "status": status}, *pods]
    tools.add("kubectl", json.dumps({"kind": "List", "items": items}))


COMPLETE = {"conditions": [{"type": "Complete", "status": "True"}], "succeeded": 1}


@pytest.mark.parametrize(
    ("first_look", "failed", "expected"),
    [
        ([pod("j-a", 1000, 2800, 143)], 0, (2, 3600, 2.0, 1)),
        ([pod("j-a", 1000)], 0, (2, None, None, 1)),
        ([], 2, (2, None, None, 2)),
    ],
)
def test_pods_count_after_kubernetes_has_deleted_them(forgotten, tools, first_look, failed, expected):
    forgotten(
        "", workload={"gpus": "2", "retries": 3}, scheduler="kubernetes", kind="job", place={"name": "j"}
    )
    show(tools, {}, *first_look)
    assert run_json("status")["jobs"][0]["state"] in ("pending", "running")
    show(tools, {**COMPLETE, "failed": failed}, pod("j-b", 9000, 10800))
    assert figures() == expected
    tools.add("kubectl", code=1)
    assert figures() == expected


@pytest.mark.parametrize(
    ("workload", "expected"), [({}, (1, 3600, 1.0, 0)), ({"retries": 1}, (1, None, None, None))]
)
def test_an_older_record_of_pods_has_only_its_outcome(forgotten, workload, expected):
    outcome = [{"state": "succeeded", "started": stamp(1000), "ended": stamp(4600)}]
    forgotten("", workload=workload, scheduler="kubernetes", kind="job", place={"name": "j"}, outcome=outcome)
    assert figures() == expected
