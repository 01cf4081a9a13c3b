"""--repeat, --failed and --resume, with real jobs on this machine and recorded ones of a cluster."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ngcflow
from ngcflow.jobs import records
from tests.helpers import ROOT, needs_bash, run, run_json, write

pytestmark = needs_bash
# Counts its runs in its output, and fails while there is a file named after its index.
COUNTING = 'echo run >> runs; echo "I am $NGCFLOW_JOB_ID"; [ ! -e "$HERE/bad$NGCFLOW_INDEX" ]'
WAITING = 'until [ -e "$HERE/go" ]; do sleep 0.05; done'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERE", str(tmp_path))
    yield tmp_path
    (tmp_path / "go").touch()


def start(**fields):
    workload = {"name": "train", "image": "r.io/app:1", "gpus": 0, "command": COUNTING}
    workload |= {"output": "runs/{name}-{id}", **fields}
    if workload["output"]:
        workload["workdir"] = "/output"
    return ngcflow.start_workload(workload, target="host")


def ended(bad=(), **fields):
    for index in bad:
        Path(f"bad{index}").touch()
    job = ngcflow.wait_job(start(**fields))
    for index in bad:
        Path(f"bad{index}").unlink()
    return job


def runs(folder="runs"):
    counts = {path.parent: len(path.read_text().split()) for path in Path(folder).rglob("runs")}
    return {str(path.relative_to(folder)): count for path, count in counts.items()}


def again(*flags):
    result = run("run", "--detach", *flags)
    assert result.exit_code == 0, result.stderr
    return ngcflow.wait_job(result.stdout.strip())


def refusal(*flags):
    before = len(records.load_all())
    result = run("run", "--detach", *flags)
    assert (result.exit_code, len(records.load_all())) == (125, before)
    return result.stderr


def as_on_a_cluster(job, *states):
    """The record with the outcome that a scheduler would have given each copy."""
    record = records.load(job.id)
    copies = zip(record.indices, states, strict=True)
    outcome = [{"index": index, "state": state, "started": job.started} for index, state in copies]
    records.update(record, outcome=outcome)


def test_only_the_failed_copies_run_again_and_in_their_own_folders():
    first = ended(bad=(1, 2, 5), array="0-5", output="runs/{name}-{id}/{index}")
    Path("bad5").touch()
    second = again("--repeat", first.id, "--failed")
    assert [copy.index for copy in second.copies] == [1, 2, 5]
    Path("bad5").unlink()
    assert [copy.index for copy in again("--repeat", first.id, "--failed").copies] == [5]
    assert runs(f"runs/train-{first.id}") == {"0": 1, "1": 2, "2": 2, "3": 1, "4": 1, "5": 3}
    assert len(os.listdir("runs")) == 1

    for job in (first, second):
        result = run("run", "--repeat", job.id, "--failed", "--detach")
        assert (result.exit_code, result.stdout) == (0, "")
        assert "nothing is submitted" in result.stderr
    assert ngcflow.repeat_job(first, failed=True) is None
    assert run_json("run", "--repeat", first.id, "--failed", "--detach")["id"] is None
    assert len(records.load_all()) == 3


def test_run_and_status_say_how_to_run_the_failed_copies_again():
    flags = ["--target", "host", "--image", "r.io/app:1", "--offline", "--sweep", "CODE=0,3,00"]
    said = run("run", *flags, "--set", 'command=exit "$CODE"').stderr
    (job,) = ngcflow.list_jobs()
    advice = f"To run the failed copies again (1 of 3):  ngcflow run --repeat {job.id} --failed"
    assert advice in said
    assert advice in run("status", job.id).stdout


def test_copies_that_timed_out_or_were_cancelled_count_as_failed():
    first = ended(array="0-3%2", output="runs/{id}/{index}")
    as_on_a_cluster(first, "timeout", "succeeded", "cancelled", "failed")
    second = ngcflow.wait_job(ngcflow.repeat_job(first, failed=True))
    assert records.load(second.id).workload()["array"] == "0,2,3%2"


def test_a_new_limit_does_not_choose_other_copies():
    first = ended(bad=(1, 2), sweep={"LR": ["a", "b", "c"]})
    second = again("--resume", first.id, "--set", "array=%1")
    assert records.load(second.id).workload()["array"] == "1-2%1"


def test_a_copy_of_a_sweep_keeps_its_number_and_its_values():
    command = 'echo "$NGCFLOW_INDEX:$LR" >> runs; [ ! -e "$HERE/bad$NGCFLOW_INDEX" ]'
    first = ended(bad=[1], command=command, sweep={"LR": ["a", "b", "c"]}, output="runs/{id}/{index}")
    assert "other values" in refusal("--repeat", first.id, "--failed", "--sweep", "LR=x,y")
    again("--repeat", first.id, "--failed")
    assert Path(f"runs/{first.id}/1/runs").read_text().split() == ["1:b", "1:b"]
    alone = again("--repeat", f"{first.id}_2")
    assert [path.read_text() for path in Path("runs", alone.id).glob("*/runs")] == ["2:c\n"]


def test_a_sweep_of_several_submissions_goes_on_like_any_other():
    sweep = {"time": ["1h", "2h"], "LR": ["a", "b"]}
    first = ended(bad=(1, 2), sweep=sweep, output="runs/{id}")
    Path("bad2").touch()
    second = again("--repeat", first.id, "--failed")
    Path("bad2").unlink()
    third = again("--resume", second.id)
    assert records.load(third.id).time_limit == 7200
    assert runs(f"runs/{first.id}") == {"0": 1, "1": 2, "2": 3, "3": 1}
    assert ngcflow.repeat_job(first, failed=True) is None
    assert runs(f"runs/{again('--repeat', second.id).id}") == {"1": 1, "2": 1}


def test_one_copy_is_repeated_alone_in_new_folders():
    first = ended(array="1-3", output="runs/{id}/{index}")
    second = again("--repeat", f"{first.id}_2")
    assert runs(f"runs/{second.id}") == {"2": 1}
    assert runs(f"runs/{first.id}") == {"1": 1, "2": 1, "3": 1}


def test_a_resumed_job_stays_in_the_first_folder_and_has_its_own_log(tmp_path, monkeypatch):
    first = ended(bad=[""])
    monkeypatch.chdir(write("elsewhere/x", "").parent)
    second = again("--resume", first.id, "--time", "8h", "--set", "name=other")
    third = ngcflow.wait_job(ngcflow.resume_job(second, overrides={"env.MORE": 1}))
    assert runs(tmp_path / "runs") == {f"train-{first.id}": 3}
    assert records.load(third.id).time_limit == 8 * 3600
    for job in (first, second, third):
        assert run("logs", job.id).stdout == f"I am {job.id}\n"


def test_a_repeat_of_a_resumed_job_has_new_folders():
    first = ended(home="homes/${NGCFLOW_JOB_ID}")
    resumed = again("--resume", first.id)
    repeated = again("--repeat", resumed.id)
    assert runs() == {f"train-{first.id}": 2, f"train-{repeated.id}": 1}
    assert set(os.listdir("homes")) == {first.id, repeated.id}


@pytest.mark.parametrize(("output", "is_shared"), [("runs/{name}", True), ("runs/{id}", False)])
def test_a_repeat_says_if_it_gets_the_same_output(output, is_shared):
    result = run("run", "--repeat", ended(output=output).id, "--detach")
    assert ("writes to the same folder" in result.stderr) == is_shared


def test_the_first_record_may_be_gone():
    first = ended()
    second = again("--resume", first.id)
    shutil.rmtree(first.folder)
    again("--resume", second.id)
    assert runs() == {f"train-{first.id}": 3}


@pytest.mark.parametrize("later", ["other", None])
def test_a_variable_in_output_keeps_the_value_that_it_had(tmp_path, monkeypatch, later):
    monkeypatch.setenv("SCRATCH", str(tmp_path / "runs"))
    first = ended(output="$SCRATCH/{id}")
    monkeypatch.delenv("SCRATCH")
    if later:
        monkeypatch.setenv("SCRATCH", str(tmp_path / later))
    again("--resume", again("--resume", first.id).id)
    assert runs() == {first.id: 3}


def test_a_folder_named_by_the_scheduler_is_not_guessed(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    first = ended(output="runs/${SLURM_JOB_ID}")
    records.update(records.load(first.id), scheduler="slurm")
    assert "differs for each job" in refusal("--resume", first.id)


def test_an_array_resumes_the_copies_that_are_left_or_those_that_are_named():
    first = ended(array="0-2", output="runs/{id}/{index}")
    as_on_a_cluster(first, "succeeded", "timeout", "succeeded")
    again("--resume", first.id)
    assert ngcflow.resume_job(first) is None
    again("--resume", f"{first.id}_0")
    again("--resume", first.id, "--set", "array=0-1")
    assert runs(f"runs/{first.id}") == {"0": 3, "1": 3, "2": 1}
    assert "has no copy 3" in refusal("--resume", first.id, "--set", "array=2-3")


def test_nothing_goes_on_beside_a_job_that_may_still_run():
    first = ended(bad=[""])
    second = ngcflow.resume_job(first, overrides={"command": WAITING})
    for job in (first, second):
        assert f"job {second.id} may still write" in refusal("--resume", job.id)
        notes = []
        assert ngcflow.repeat_job(job, failed=True, on_note=notes.append) is None
        assert second.id in notes[0].message
    Path("go").touch()
    ngcflow.wait_job(second)
    assert again("--resume", first.id).state == "succeeded"


def test_a_job_whose_scheduler_is_silent_is_left_alone(tools):
    first = ended(bad=[""])
    Path(first.folder, "events").unlink()
    records.update(records.load(first.id), scheduler="slurm", outcome=None)
    assert "its state is unknown" in refusal("--resume", first.id)
    result = run("run", "--repeat", first.id, "--failed")
    assert "whose state is unknown" in result.stderr
    assert len(records.load_all()) == 1


def test_of_launches_at_the_same_time_only_one_goes_on():
    first = ended()
    command = [sys.executable, "-m", "ngcflow", "run", "--resume", first.id, "-d", "--", "sh", "-c", WAITING]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    launches = [subprocess.Popen(command, env=env) for _ in range(4)]
    assert sorted(launch.wait(timeout=120) for launch in launches) == [0, 125, 125, 125]
    assert len(records.load_all()) == 2


def test_a_job_without_a_checkpoint_is_not_resumed():
    assert "had no output" in refusal("--resume", ended(output=None, command="true").id)
    job = ended()
    shutil.rmtree("runs")
    assert "has no checkpoint there" in refusal("--resume", job.id)
    assert again("--resume", job.id, "--force").state == "succeeded"


def test_a_job_whose_lineage_is_damaged_is_not_taken_for_a_first_one():
    second = again("--resume", ended().id)
    write(Path(second.folder, "lineage.json"), json.dumps([]))
    assert "lineage.json" in refusal("--repeat", second.id)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["w.yaml", "--failed"], "--failed needs --repeat"),
        (["--resume", "last", "--failed"], "--failed needs --repeat"),
        (["--resume", "last", "--repeat", "last"], "cannot be combined"),
        (["w.yaml", "--resume", "last"], "--resume takes the workload"),
        (["--resume", "nothing"], 'there is no job "nothing"'),
    ],
)
def test_flags_that_do_not_go_together(flags, words):
    assert words in refusal(*flags)


@pytest.mark.parametrize(
    ("outcome", "output", "is_advised"),
    [
        ({"state": "failed", "reason": "it was restarted more often than retries allows"}, "runs", True),
        ({"state": "timeout"}, "runs", True),
        ({"state": "failed", "reason": "it was preempted"}, "runs", True),
        ({"state": "timeout"}, None, False),
        ({"state": "failed", "reason": "it ran out of memory"}, "runs", False),
    ],
)
def test_explain_advises_to_resume_where_that_helps(outcome, output, is_advised):
    job = ended(command="true", output=output)
    records.update(records.load(job.id), outcome=[outcome])
    assert (f"ngcflow run --resume {job.id}" in run("explain", job.id).stdout) == is_advised


def test_another_sweep_is_not_held_to_the_copies_of_the_old_one():
    first = ended(bad=[1], sweep={"LR": ["a", "b"]}, array="%1")
    second = again("--repeat", first.id, "--failed")
    third = again("--repeat", second.id, "--sweep", "LR=x,y,z")
    assert [copy.settings["LR"] for copy in third.copies] == ["x", "y", "z"]
    assert records.load(third.id).workload()["array"] == "%1"
    chosen = again("--repeat", second.id, "--sweep", "LR=x,y,z", "--set", "array=2")
    assert [copy.settings["LR"] for copy in chosen.copies] == ["z"]
    assert not again("--repeat", second.id, "--set", "sweep.LR=", "--set", "output=one").copies


@pytest.mark.parametrize("flags", [("--repeat", "last", "--failed"), ("--resume", "last")])
def test_a_job_of_some_copies_tells_of_the_others_that_have_failed(flags):
    first = ended(bad=(0, 2), array="0-2")
    again("--resume", f"{first.id}_2")
    said = run("run", "--detach", *flags).stderr
    assert f"copy 0 of job {first.id}" in said
    assert f"--repeat {first.id} --failed" in said


def test_a_part_has_the_home_that_its_failed_copy_gets_again():
    command = 'echo run >> "$HOME/runs"; [ ! -e "$HERE/bad$NGCFLOW_INDEX" ]'
    first = ended(bad=[1], command=command, sweep={"time": ["1h", "2h"]}, home="homes/${NGCFLOW_JOB_ID}")
    again("--repeat", first.id, "--failed")
    assert runs("homes") == {first.id: 3}


def test_a_job_that_stands_for_one_copy_means_that_copy():
    first = ended(bad=(1, 2), array="0-2")
    (copy,) = ngcflow.list_jobs(f"{first.id}_1")
    for go_on in (ngcflow.repeat_job, ngcflow.resume_job):
        assert [own.index for own in ngcflow.wait_job(go_on(copy)).copies] == [1]
