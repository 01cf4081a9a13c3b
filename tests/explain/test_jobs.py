"""What a job's record and its scheduler add to its log."""

import json
import os

import pytest

import ngcflow
from ngcflow.cli.explaining import print_job_diagnosis, print_refusal_diagnosis
from ngcflow.errors import Problem, ServiceError
from ngcflow.explain.explaining import explain_refusal
from ngcflow.jobs import records, status
from ngcflow.jobs.record import Record
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import Job
from tests.helpers import IMAGE, needs_bash, run, write

OOM = "RuntimeError: CUDA out of memory.\n"
STARTED = "start 1 7 n1\n"


def ended(*copies, files=None, **fields):
    outcome = [{"started": "2026-01-01T00:00:00Z", **copy} for copy in copies]
    record = Record(records.new_id(), "train", 1.0, scheduler="slurm", outcome=outcome, **fields)
    records.create(record, {"events": STARTED, **(files or {})})
    return record


@pytest.mark.parametrize(
    ("copy", "expected", "words"),
    [
        ({"state": "timeout"}, "time-limit", "its time limit of 1:30:00"),
        ({"state": "failed", "reason": "it ran out of memory"}, "host-oom", "it asked for 8G of memory"),
        ({"state": "failed", "exit_code": 137}, "host-oom", "137 (SIGKILL)"),
        ({"state": "failed", "exit_code": 139}, "segfault", "SIGSEGV"),
        ({"state": "failed", "exit_code": 135}, "shm-too-small", "SIGBUS"),
        ({"state": "failed", "exit_code": 127}, "command-not-found", "127"),
        ({"state": "failed", "reason": "a node failed"}, "node-failure", "a node failed"),
        ({"state": "cancelled", "reason": "it was preempted"}, "preempted", "preempted"),
        ({"state": "cancelled", "exit_code": 137}, "cancelled", "cancelled"),
        (
            {"state": "failed", "reason": "it was restarted more often than retries allows"},
            "retries-spent",
            "retries",
        ),
        (
            {"state": "cancelled", "reason": "a job that it had to wait for did not succeed"},
            "dependency-failed",
            "wait",
        ),
        ({"state": "failed", "reason": "it used more CPUs than it asked for"}, "pbs-resources", "CPUs"),
    ],
)
def test_a_job_whose_log_says_nothing(copy, expected, words):
    ended(copy, time_limit=5400, files={"log": "step 1\n", "workload.json": '{"memory": "8G"}'})
    (cause,) = ngcflow.explain_job("train").causes
    assert (cause.id, cause.source, cause.line_number) == (expected, "scheduler", None)
    assert words in cause.line


def test_a_job_whose_script_never_began():
    ended({"state": "failed"}, files={"events": ""})
    assert [cause.id for cause in ngcflow.explain_job("last").causes] == ["job-not-started"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("rules: [{id: cancelled, fix: Ask Ada.}]", [("cancelled", "Ask Ada.")]),
        ("rules: [{id: cancelled, rank: 'off'}]", []),
        ("ignore: [was cancelled]", []),
        ("rules: [{id: mine, summary: Mine., fix: Wait., match: was cancelled}]", [("mine", "Wait.")]),
    ],
)
def test_a_users_rules_apply_to_a_cause_that_the_record_names(rules, expected):
    ended({"state": "cancelled"})
    causes = ngcflow.explain_job("last", rules=write("rules.yaml", rules)).causes
    assert [(cause.id, cause.fix.splitlines()[0]) for cause in causes] == expected


def test_the_schedulers_word_outranks_the_noise_of_dying():
    ended({"state": "timeout"}, files={"log": "srun: error: n1: task 0: Killed\n"})
    assert ngcflow.explain_job("last").causes[0].id == "time-limit"


def test_a_job_that_succeeded_has_no_cause_whatever_it_printed():
    ended({"state": "succeeded", "exit_code": 0}, files={"log": OOM})
    result = run("explain")
    assert result.exit_code == 0
    assert "(train): succeeded.\n\nThere is nothing to explain." in result.stdout


def test_only_this_jobs_part_of_a_shared_log_counts(tmp_path):
    log = write(tmp_path / "job.log", OOM + "step 1\nSegmentation fault\n")
    ended({"state": "failed", "exit_code": 1}, files={"events": f"{STARTED}log 1 {len(OOM)} {log}\n"})
    (cause,) = ngcflow.explain_job("last").causes
    assert (cause.id, cause.source, cause.line_number) == ("segfault", str(log), 3)


def test_what_stopped_an_earlier_run_is_not_the_cause():
    log = "*** JOB 7 ON n1 CANCELLED AT 2026-01-01 DUE TO PREEMPTION ***\nRestart 1 of 3.\n" + OOM
    ended({"state": "failed", "exit_code": 1}, files={"log": log, "events": STARTED * 2})
    assert [cause.id for cause in ngcflow.explain_job("last").causes] == ["cuda-oom"]


def test_of_an_array_the_copy_that_failed():
    copies = [{"state": "succeeded", "index": 1}, {"state": "failed", "exit_code": 1, "index": 2}]
    record = ended(
        *copies, array=[1, 2, 1], files={"log.1": "Bus error\n", "log.2": OOM, "events.2": STARTED}
    )
    assert run("explain", "train").stdout.startswith(f"Job {record.id}_2 (train): failed, with exit code 1.")
    assert [cause.id for cause in ngcflow.explain_job("train").causes] == ["cuda-oom"]
    assert ngcflow.explain_job("train_1").verdict == "clean"


def test_an_unknown_failure_shows_the_logs_end_without_the_jobs_secrets(monkeypatch):
    monkeypatch.setenv("WORD", "sesame")
    os.mkdir("train")
    files = {"log": "open sesame\n", "workload.json": '{"secrets": ["WORD"]}'}
    ended({"state": "failed", "exit_code": 3}, files=files)
    result = run("explain", "train", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["verdict"], answer["job"]["exit_code"]) == (4, "unexplained", 3)
    assert [line["line"] for line in answer["lines"]] == ["open ***"]


@pytest.mark.parametrize("name", ["record.json", "workload.json", "log"])
def test_a_damaged_record_is_no_traceback(name):
    record = ended({"state": "failed", "exit_code": 3})
    write(record.path(name), '{"secrets": 5}' if name == "workload.json" else "\1" * 500)
    assert run("explain", record.id).exit_code == 4


@pytest.mark.parametrize("state", ["running", "failed"])
@pytest.mark.parametrize("damage", ["unreadable", "not text"])
def test_a_log_that_cannot_be_read_is_not_taken_for_an_empty_one(state, damage, monkeypatch):
    record = ended({"state": "failed", "exit_code": 3})
    job = Job(record.id, record.name, state)
    monkeypatch.setattr(status, "observe", lambda records: [job])
    if damage == "unreadable":
        os.mkdir(record.path("log"))  # Unlike a file's mode, this stops root too.
    else:
        write(record.path("log"), "\1" * 500)
    result = run("explain", "last")
    assert result.exit_code == 4
    assert f"The log is incomplete: {record.path('log')} cannot be read (" in result.stdout
    assert "no output" not in result.stdout


def test_a_cause_from_the_record_still_comes_with_word_of_the_unreadable_log():
    record = ended({"state": "timeout"})
    os.mkdir(record.path("log"))
    found = ngcflow.explain_job("last")
    assert [cause.id for cause in found.causes] == ["time-limit"]
    assert found.lines[-1].line.startswith("The log is incomplete: ")


def test_the_diagnosis_after_a_run_goes_to_stderr_and_never_raises(capsys):
    record = ended({"state": "failed", "reason": "a node failed"})
    print_job_diagnosis("last")
    assert f"--repeat {record.id}" in capsys.readouterr().err
    print_refusal_diagnosis(ServiceError(Problem("it is raining.")))
    assert capsys.readouterr() == ("", "")
    write("config/ngcflow/rules/bad.yaml", "rules: 5")
    print_job_diagnosis("last")
    assert "There is no diagnosis: " in capsys.readouterr().err


@needs_bash
@pytest.mark.parametrize(
    ("fields", "expected", "words"),
    [
        ({"gpus": "h100:1"}, "slurm-invalid-gres", "gpu:h100;"),
        ({"gpus": "A100:1"}, "slurm-invalid-gres", "letter case counts"),
        ({"gpus": "9"}, "too-many-gpus", "9;"),
        ({"gpus": "v100:3"}, "too-many-gpus", "3;"),
        ({"nodes": 3}, "slurm-too-big", "3 nodes; Slurm has 2"),
        ({"cpus": 65}, "slurm-too-big", "largest has 64"),
        ({"memory": "9G"}, "slurm-too-big", "largest has 8G"),
        ({"gpus": "6"}, "slurm-node-config", "not available"),
    ],
)
def test_slurms_nodes_tell_which_request_it_refused(fields, expected, words, tmp_path, monkeypatch):
    nodes = "echo 'n1 8 8192 gpu:a100:4(S:0-1),gpu:v100:2'; echo 'n2 64 100 (null)'"
    write("bin/sinfo", f"#!/bin/sh\n{nodes}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    error = ServiceError(Problem("allocation failure: Requested node configuration is not available."))
    request = Request({"image": IMAGE, "command": "true", **fields}, target="pyxis")
    cause = explain_refusal(error, request).causes[0]
    assert (cause.id, words in cause.line) == (expected, True)


def test_what_our_own_checks_refuse_is_not_said_twice():
    result = run("run", "dgx2-resnet", "--site", "dgx2", "--gpus", 99)
    assert (result.exit_code, result.stderr.count("gpus is 99")) == (125, 1)


@pytest.mark.parametrize(
    ("path", "expected", "words"),
    [
        ("/scratch/set/a.csv", "path-not-mounted", "in the container is /data/a.csv"),
        ("/output/model.pt", "path-not-mounted", "has no `output`"),
        ("/data/typo.csv", "file-missing", "typo.csv"),
        ("/usr/bin/env", "file-missing", "/usr/bin/env"),
    ],
)
def test_a_missing_file_is_held_against_the_mounts(path, expected, words):
    workload = json.dumps({"mounts": [{"source": "/scratch/set", "target": "/data"}]})
    log = f"FileNotFoundError: [Errno 2] No such file or directory: '{path}'\n"
    ended({"state": "failed", "exit_code": 1}, files={"log": log, "workload.json": workload})
    cause = ngcflow.explain_job("last").causes[0]
    assert cause.id == expected
    assert words in cause.line
