import json
import os
import time
from pathlib import Path

import pytest

import ngcflow
from ngcflow.jobs.following import Pace
from ngcflow.schedulers.local import processes
from tests.helpers import IMAGE, needs_bash, run, run_json, write
from tests.jobs.conftest import recorded

pytestmark = needs_bash
STARTED = "start 1000 7 n1\n"


def queue_line(record, state, reason="None", status=0, task="N/A"):
    script = record.path(record.artifact)
    return f"{record.scheduler_id}|{task}|{state}|{status}|n1|1000|2000|{reason}|{script}|\n"


def outcome():
    job = ngcflow.list_jobs("last")[0]
    return job.state, job.exit_code


@pytest.mark.parametrize(
    ("state", "status", "events", "expected"),
    [
        ("COMPLETED", 0, "", ("succeeded", 0)),
        ("FAILED", 3 << 8, "", ("failed", 3)),
        ("FAILED", 11, "", ("failed", 139)),
        ("TIMEOUT", 0, "", ("timeout", None)),
        ("CANCELLED", 0, STARTED + "end 1010 0 exit\n", ("cancelled", 0)),
        ("OUT_OF_MEMORY", 0, STARTED + "end 1010 137 exit\n", ("failed", 137)),
        ("FAILED", 124 << 8, STARTED + "end 1010 124 timeout\n", ("timeout", 124)),
        ("RUNNING", 0, STARTED + "end 1010 2 exit\n", ("failed", 2)),
        ("COMPLETING", 0, STARTED + "end 1010 124 requeued\n", ("running", None)),
        ("PENDING", 0, STARTED + "end 1010 143 stopped\n", ("pending", None)),
        ("A_NEW_STATE", 0, "", ("unknown", None)),
    ],
)
def test_slurms_word_and_the_jobs_own(tools, state, status, events, expected):
    tools.add("squeue", queue_line(recorded(events=events), state, status=status))
    assert outcome() == expected


@pytest.mark.parametrize("squeue_code", [0, 1])
@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("", ("unknown", None)),
        (STARTED, ("unknown", None)),
        (STARTED + "end 1010 0", ("unknown", None)),
        (STARTED + "\0junk\nend 1010 0 exit\n", ("succeeded", 0)),
        (STARTED + "end 1010 5 exit\n", ("failed", 5)),
        (STARTED + "end 1010 143 exit\n", ("unknown", 143)),
        (STARTED + "end 1010 0 stopped\n", ("unknown", 0)),
        (STARTED + "end 4610 143 stopped\n", ("timeout", 143)),
        (STARTED + "end 1010 1 requeued\n" + STARTED, ("unknown", None)),
    ],
)
def test_without_the_scheduler_there_is_never_a_false_failure(tools, squeue_code, events, expected):
    recorded(events=events, time_limit=3600)
    tools.add("squeue", code=squeue_code)
    assert outcome() == expected


def test_accounting_answers_for_what_has_left_the_queue_but_not_for_a_namesake(tools):
    record, now = recorded(array=[1, 3, 1]), int(time.time())
    tools.add("squeue")
    tools.add(
        "sacct", f"7_1|COMPLETED|0:0|n1|{now - 99999}|1|2|train\n7_2|COMPLETED|0:0|n1|{now}|1|2|other\n"
    )
    assert outcome() == ("unknown", None)
    tools.add(
        "sacct",
        f"7_1|FAILED|4:0|n1|{now}|1|2|train\n7_[2-3%1]|CANCELLED by 9|0:0|None assigned|{now}|2|2|train\n",
    )
    assert [copy.state for copy in ngcflow.list_jobs()[0].copies] == ["failed", "cancelled", "cancelled"]
    assert not os.path.exists(record.path("secrets"))


@pytest.mark.parametrize(
    ("reason", "words", "stuck"),
    [
        ("Priority", "higher priority", False),
        ("PartitionTimeLimit", "over the partition's limit", True),
        ("QOSMaxWallDurationPerJobLimit", "limit for one job", True),
        ("QOSMaxJobsPerUserLimit", "until some end", False),
        ("AssocGrpGRESMinutes", "used up", True),
        ("AssocGrpGRESRunMinutes", "until some end", False),
        ("ReqNodeNotAvail, Reserved for maintenance", "maintenance", False),
        ("Novel\x1b[2J", "Slurm gives the reason Novel", False),
    ],
)
def test_pending_reasons(tools, reason, words, stuck):
    tools.add("squeue", queue_line(recorded(), "PENDING", reason))
    shown = run("status", "train").stdout
    assert (words in shown, "will not clear by itself" in shown, "\x1b" in shown) == (True, stuck, False)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ("job_state = F\nsubstate = 92\nExit_status = 0", ("succeeded", 0)),
        ("job_state = F\nsubstate = 93\nExit_status = 7", ("failed", 7)),
        ("job_state = F\nsubstate = 91\nExit_status = 271", ("cancelled", 143)),
        ("job_state = F\nsubstate = 93\nExit_status = -29", ("timeout", None)),
        ("job_state = F\nsubstate = 92", ("cancelled", None)),
        ("job_state = Q\ncomment = Can Never Run: Insufficient amount of re\n\tsource", ("pending", None)),
    ],
)
def test_pbs_states(tools, attributes, expected):
    recorded(scheduler="pbs", scheduler_id="7.server")
    tools.add(
        "qstat", "Job Id: 7.server.example\n    " + attributes.replace("\n", "\n    ").replace("    \t", "\t")
    )
    assert outcome() == expected
    assert ngcflow.list_jobs()[0].stuck == ("Never" in attributes)


def test_many_jobs_take_three_calls_and_ended_ones_none(tools):
    jobs = [recorded(f"j{number}", scheduler_id=str(number)) for number in range(1, 301)]
    tools.add("squeue", "".join(queue_line(job, "RUNNING") for job in jobs[:200]))
    tools.add(
        "sacct",
        "".join(f"{job.scheduler_id}|COMPLETED|0:0|n1|{int(time.time())}|1|2|train\n" for job in jobs[200:]),
    )
    tools.add("sstat", "1.batch|cpu=00:00:00\n1.0|cpu=00:01:00,mem=2G,gres/gpuutil=97\n")
    listed = run_json("status")["jobs"]
    assert [job["state"] for job in listed] == ["running"] * 200 + ["succeeded"] * 100
    assert listed[0]["usage"] == {"cpu_time": "00:01:00", "memory": "2G", "gpu_use": "97"}
    assert [call.split()[0] for call in tools.calls] == ["squeue", "sacct", "sstat"]
    assert run("status", "j300", "j299").stdout.count("succeeded") == 2
    assert len(tools.calls) == 3


def test_polling_backs_off_even_when_an_array_keeps_stirring():
    def polls(stirred):
        pace, count = Pace(), 0
        for second in range(3600):
            count += pace.is_due(second)
            if stirred:
                pace.hurry()
        return count

    assert 55 < polls(False) < 80
    assert polls(True) < 80


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"version": 1}', '{"version": 2}', '{"version": 1, "id": 1, "name": [], "created": 0}'],
)
def test_a_damaged_record_hides_no_job_and_is_not_overwritten(tools, text):
    path = Path(recorded("bad", STARTED + "end 1010 0 exit\n").path("record.json"))
    recorded("good")
    path.write_text(text)
    jobs = {job["id"]: job for job in run_json("status")["jobs"]}
    assert (jobs.keys(), jobs["bad"]["state"]) == ({"bad", "good"}, "succeeded")
    assert "record.json" in jobs["bad"]["reason"]
    assert path.read_text() == text


def test_a_record_of_format_1_opens(tools):
    outcome = [{"state": "failed", "exit_code": 3, "node": "n1"}]
    fields = {
        "version": 1,
        "id": "x",
        "name": "old",
        "created": 1.0,
        "scheduler": "slurm",
        "outcome": outcome,
    }
    Path(recorded("x").path("record.json")).write_text(json.dumps({**fields, "added_later": True}))
    heading, row = run("status").stdout.splitlines()
    assert heading.split() == ["ID", "NAME", "STATE", "TIME", "GPUS", "GPU-H", "RESTARTS", "REMARK"]
    assert row.split() == ["x", "old", "failed", "(3)", "?", "?", "?", "?"]


@pytest.mark.parametrize("verb", ["status", "logs", "cancel"])
def test_an_unknown_job(tools, verb):
    recorded()
    for name, remedy in (
        ("trian", 'Did you mean "train"?'),
        ("../..", "ngcflow status"),
        ("a_3", "no copy 3"),
    ):
        result = run(verb, name)
        assert (result.exit_code, remedy in result.stderr) == (1, True)


def test_an_array_with_a_failed_copy_is_not_over_while_slurm_is_silent(tools):
    Path(recorded(array=[1, 2, 1]).path("events.1")).write_text(STARTED + "end 1010 1 exit\n")
    assert outcome()[0] == "unknown"
    assert run("cancel", "a").exit_code == 3


def test_a_submission_without_an_id_stays_open_while_pbs_is_silent(tools):
    record = recorded(scheduler="pbs", scheduler_id=None)
    assert "does not answer" in ngcflow.list_jobs()[0].reason
    assert os.path.exists(record.path("secrets"))


def test_a_name_cancels_its_newest_job_and_tells_of_the_others(tools):
    jobs = [recorded("a", scheduler_id="7"), recorded("b", scheduler_id="8")]
    queue = "".join(f"{job.scheduler_id}|N/A|RUNNING|0|n1|1|2|None|{job.folder}/x|\n" for job in jobs)
    tools.add("squeue", queue)
    tools.add("scancel")
    said = run("cancel", "train").stderr
    assert said == "Cancelled job b.\nThese jobs have the same name and are still active: a.\n"
    assert [call for call in tools.calls if call.startswith("scancel")] == ["scancel 8"]


def test_a_name_cancels_its_active_jobs_one_after_another(tools):
    jobs = [recorded(job_id, scheduler_id=number) for job_id, number in zip("abc", "789", strict=True)]
    states = ("RUNNING", "RUNNING", "COMPLETED")
    tools.add("squeue", "".join(map(queue_line, jobs, states)))
    tools.add("scancel")
    assert run("cancel", "train").stderr.startswith("Cancelled job b.")
    assert ngcflow.cancel_job("train")  # Slurm still lists b.
    assert [call for call in tools.calls if call.startswith("scancel")] == ["scancel 8", "scancel 7"]


def test_a_job_is_not_lost_while_linux_does_not_yet_show_its_arguments(monkeypatch):
    looks, real = iter([None, None]), processes.shell_of
    monkeypatch.setattr(processes, "shell_of", lambda *given: next(looks, real(*given)))
    job = ngcflow.start_workload(
        {"image": IMAGE, "command": "until [ -e go ]; do sleep 0.02; done"}, target="host"
    )
    state = ngcflow.list_jobs(job)[0].state
    write("go", "")
    assert (state, ngcflow.wait_job(job).state) in [("running", "succeeded"), ("pending", "succeeded")]


def test_the_log_that_cancel_kept_outranks_a_pod_that_lingers(tools):
    pod = {"kind": "Pod", "metadata": {"name": "p", "creationTimestamp": "0"}, "spec": {}, "status": {}}
    tools.add("kubectl", json.dumps({"items": [pod]}))
    record = recorded(scheduler="kubernetes", place={"name": "p"}, outcome=[{"state": "cancelled"}])
    write(record.path("log"), "kept\n")
    assert run("logs", "a").stdout == "kept\n"


def test_a_job_that_a_sibling_cluster_runs_is_not_over(tools):
    record = recorded()
    tools.add("sacct", f"7|REVOKED|0:0|None assigned|{int(time.time())}|1|2|train\n")
    tools.answer("squeue", "*", queue_line(record, "REVOKED"))
    assert (outcome(), os.path.exists(record.path("secrets"))) == (("running", None), True)
    copies = [queue_line(record, state) for state in ("RUNNING", "REVOKED", "PENDING")]
    tools.answer("squeue", "*--federation --sibling*", "".join(copies))
    assert (outcome(), ngcflow.list_jobs()[0].node) == (("running", None), "n1")
    tools.answer("squeue", "*--sibling*", queue_line(record, "FAILED", status="7:0") + copies[1])
    assert outcome() == ("failed", 7)
