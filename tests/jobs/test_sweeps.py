"""Sweeps that are launched: one array, or several parts that are one job to the user."""

import os
import signal
import time
import venv
from pathlib import Path

import pytest

import ngcflow
from ngcflow.jobs import records
from tests.helpers import needs_bash, run, run_json, run_process, write
from tests.wheels import wheel

pytestmark = needs_bash
HERE = {"runtime": "host"}
SLURM = {"scheduler": "slurm", "runtime": "host"}
BY_TIME = {"time": ["1h", "2h"], "LR": ["a", "b"]}


def workload(**fields):
    return {"name": "job", "image": "r.io/app:1", "gpus": 0, "command": ["true"], **fields}


def start(site=HERE, after=(), **fields):
    return ngcflow.start_workload(workload(**fields), site, after=after, offline=True)


def finished(job):
    return ngcflow.wait_job(job, timeout=60)


def states(job):
    return [copy.state for copy in job.copies]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def sbatch(tools):
    """Numbers its jobs from 1. A file `then` holds what it does in place of taking the second."""
    script = """#!/bin/bash
[[ $* != *--test-only* ]] || { [[ $(cat) != *3:00:00* ]]; exit; }
[[ ! -e taken || ! -e then ]] || . ./then
echo "$*" >>taken
wc -l <taken
"""
    write(tools.folder / "sbatch", script)
    tools.add("scancel")

    def queue(*rows):
        lines = ["ARRAY_JOB_ID|ARRAY_TASK_ID|STATE|EXIT_CODE|NODELIST|START|END|REASON|COMMAND|"]
        for number, tasks, state in rows:
            script = Path("taken").read_text().splitlines()[number - 1].split()[-1]
            lines.append(f"{number}|{tasks}|{state}|0||N/A|N/A|None|{script}|log|0|")
        tools.add("squeue", "\n".join(lines) + "\n")

    return queue


@pytest.mark.parametrize("sweep", [{"SEED": [1, 2], "LR": ["a", "b"]}, BY_TIME], ids=["array", "parts"])
def test_a_sweep_is_one_job_whose_failed_copy_runs_again_in_its_folder(sweep):
    write("src/version", "old")
    command = f'echo "$NGCFLOW_JOB_ID $LR $(<version)"; [ $NGCFLOW_INDEX != 2 ] || [ -e {Path.cwd()}/mended ]'
    job = finished(start(command=command, sweep=sweep, output="runs/{id}", code="src"))
    assert states(job) == ["succeeded", "succeeded", "failed", "succeeded"]
    assert [copy.settings["LR"] for copy in job.copies] == list("abab")
    assert [listed["id"] for listed in run_json("status")["jobs"]] == [job.id]
    assert run("logs", "last").stdout.count(job.id) == 4
    assert run("logs", "last_3").stdout == f"{job.id} b old\n"
    assert f"{job.id}_2" in run("explain", job.id).stdout

    write("src/version", "new")
    Path("mended").touch()
    again = finished(ngcflow.repeat_job(job, failed=True, offline=True))
    assert [(copy.index, copy.state, copy.settings) for copy in again.copies] == [
        (2, "succeeded", job.copies[2].settings)
    ]
    assert Path(f"runs/{job.id}/2/job-2.log").read_text().count(" a old\n") == 2


def test_a_repeat_has_every_part_and_the_same_code():
    write("src/version", "old\n")
    first = finished(start(command=["sh", "-c", "echo {time} $(cat version)"], sweep=BY_TIME, code="src"))
    write("src/version", "new\n")
    second = finished(ngcflow.repeat_job(first, offline=True))
    assert run("logs", second.id).stdout == "1h old\n1h old\n2h old\n2h old\n"


def test_a_repeat_keeps_the_packages_of_each_part(monkeypatch):
    venv.create("python", symlinks=True)
    monkeypatch.setenv("PATH", os.path.abspath("python/bin"), prepend=os.pathsep)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", os.path.abspath("wheels"))
    for version in ("1.0", "2.0", "3.0"):
        wheel("wheels", "extra", version)
        write(f"{version}.txt", f"extra=={version}")
    command = ["python", "-c", "import extra; print(extra.VERSION)"]
    first = finished(start(command=command, sweep={"pip": "1.0.txt,2.0.txt"}))
    for name in ("1.0.txt", "2.0.txt"):
        write(name, "extra==3.0")
    second = finished(ngcflow.repeat_job(first, offline=True))
    assert run("logs", first.id).stdout == run("logs", second.id).stdout == "1.0\n2.0\n"


def test_a_repeat_of_one_point_does_not_keep_its_mounts_for_another():
    folders = [os.path.dirname(write(os.path.abspath(f"{name}/file"), "")) for name in "ab"]
    one = finished(start(sweep={"mounts": folders}, array="0"))
    assert finished(ngcflow.repeat_job(one, offline=True)).state == "succeeded"
    with pytest.raises(ngcflow.InputError, match="copies that have other mounts"):
        ngcflow.repeat_job(one, overrides={"array": "1"}, offline=True)


def test_the_log_of_one_copy_says_if_an_older_record_has_only_that_of_all():
    job = finished(start(array="1-2", command="echo copy $NGCFLOW_INDEX"))
    for name in ("log.1", "log.2"):
        Path(job.folder, name).unlink()
    shown = run("logs", f"{job.id}_1")
    assert sorted(shown.stdout.splitlines()) == ["copy 1", "copy 2"]  # They ran side by side.
    assert "share one log" in shown.stderr


def test_parts_take_turns_on_one_machine_and_a_cancel_stops_them_all():
    job = start(command="touch begun$NGCFLOW_INDEX; sleep 60", sweep=BY_TIME)
    until(Path("begun0").exists)
    assert states(ngcflow.list_jobs(job)[0]) == ["running", "pending", "pending", "pending"]
    assert ngcflow.cancel_job(job)
    assert states(finished(job)) == ["cancelled"] * 4
    assert [path.name for path in Path().glob("begun*")] == ["begun0"]


def test_a_later_job_waits_for_every_part_and_a_copy_is_cancelled_in_its_own(sbatch, tools):
    job = start(SLURM, sweep=BY_TIME, array="%3")
    scripts = [Path(line.split()[-1]).read_text() for line in Path("taken").read_text().splitlines()]
    assert "--array=0-1%2\n" in scripts[0]
    assert "--array=2-3%1\n" in scripts[1]
    sbatch((1, "0-1", "PENDING"), (2, "2-3", "PENDING"))
    assert ngcflow.list_jobs("2")[0].id == job.id
    start(SLURM, after=job)
    assert "afterok:1:2" in Path("taken").read_text()
    assert ngcflow.cancel_job(f"{job.id}_3")
    assert [call.split()[-1] for call in tools.calls if call.startswith("scancel")] == ["2_3"]


@pytest.mark.parametrize(
    ("site", "fields"),
    [
        (SLURM, {"sweep": {"time": "1h,3h"}}),
        (SLURM, {"sweep": {"time": "1h,soon"}}),
        (SLURM, {"sweep": {"time": "1h,2h"}, "array": "%1"}),
        (SLURM | {"max_time": "1h"}, {"sweep": {"time": "1h,2h"}}),
        (SLURM | {"max_queued": 1}, {"sweep": {"time": "1h,2h"}}),
    ],
)
def test_nothing_is_submitted_unless_every_part_is_sound(sbatch, site, fields):
    with pytest.raises(ngcflow.NgcflowError):
        start(site, **fields)
    assert not Path("taken").exists()
    assert not records.load_all()


def test_a_refusal_of_one_part_cancels_the_others(sbatch, tools):
    listing = 'echo "1|0-1|PENDING|0||N/A|N/A|None|$(grep -o "[^ ]*$" taken)|log|0|"'
    write(tools.folder / "squeue", f"#!/bin/sh\n{listing}\n")
    write("then", "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1")
    with pytest.raises(ngcflow.NgcflowError, match="QOSMax"):
        start(SLURM, sweep=BY_TIME)
    assert [call.split()[-1] for call in tools.calls if call.startswith("scancel")] == ["1"]
    assert states(ngcflow.list_jobs()[0])[2:] == ["cancelled"] * 2


def test_a_kill_between_parts_loses_no_copy(sbatch):
    write("then", "echo $* >>taken; echo 2; kill -KILL $PPID; exit")
    fields = workload(sweep={"time": ["1h", "2h", "4h"]})
    program = f"import ngcflow; ngcflow.start_workload({fields}, {SLURM}, offline=True)"
    assert run_process("-c", program).returncode == -signal.SIGKILL
    sbatch((1, "0", "PENDING"), (2, "1", "PENDING"))
    (job,) = ngcflow.list_jobs()
    assert states(job) == ["pending", "pending", "cancelled"]

    os.remove("then")
    rest = ngcflow.repeat_job(job, failed=True, offline=True)
    assert list(records.load(rest.id).indices) == [2]


def test_pbs_shows_and_cancels_a_list_by_the_users_numbers(tools):
    tools.answer("qsub", "*", "7[].head\n")
    tools.add("qdel")
    job = start({"scheduler": "pbs", "runtime": "host"}, array="0,2,9")
    stanzas = [f"Job Id: 7[].head\n    job_state = B\n    Submit_arguments = {job.folder}/job.pbs\n"]
    stanzas += [f"Job Id: 7[{at}].head\n    job_state = {state}\n" for at, state in enumerate("RQR")]
    tools.add("qstat", "\n".join(stanzas))
    write(f"{job.folder}/position.2", "of nine\n")
    copies = ngcflow.list_jobs(job)[0].copies
    assert {copy.index: copy.state for copy in copies} == {0: "running", 2: "pending", 9: "running"}
    assert (run("logs", "last_9").stdout, run("logs", "last_2").stdout) == ("of nine\n", "")
    ngcflow.cancel_job("last_2")
    assert "qdel 7[1].head" in tools.calls


def test_a_damaged_record_still_has_its_list(sbatch):
    job = start(SLURM, array="1-3,9")
    write(f"{job.folder}/record.json", "{")
    assert list(records.load(job.id).indices) == [1, 2, 3, 9]


def test_a_repeat_gives_the_entrypoint_the_values_of_its_own_point(tools):
    tools.add("apptainer")
    Path("image.sif").touch()
    fields = {"image": "image.sif", "command": ["--lr={LR}"], "sweep": {"LR": ["a", "b"]}, "array": "0"}
    first = finished(start({"runtime": "apptainer"}, **fields))
    second = finished(ngcflow.repeat_job(first, overrides={"array": "1"}))
    record = records.load(second.id)
    assert "--lr=b" in record.read(record.artifact)


def test_the_rate_of_one_copy_is_read_from_its_part():
    command = 'for step in $(seq 30); do echo "rate $RATE"; done'
    job = finished(start(command=command, sweep={"time": ["1h", "2h"], "RATE": [5, 7]}))
    result = run("bench", "parse", f"{job.id}_3", "--pattern", r"rate (\d+)")
    assert (result.exit_code, "7" in result.stdout) == (0, True), result.stderr
    assert "Name one" in run("bench", "parse", job.id).stderr


def test_cancelling_a_job_that_stands_for_one_copy_spares_the_others(sbatch, tools):
    job = start(SLURM, sweep={"LR": ["a", "b"]})
    sbatch((1, "0-1", "PENDING"))
    ngcflow.cancel_job(ngcflow.list_jobs(f"{job.id}_1")[0])
    assert [call.split()[-1] for call in tools.calls if call.startswith("scancel")] == ["1_1"]


def test_a_full_queue_says_how_much_room_the_sweep_needs(sbatch):
    site = {**SLURM, "max_queued": 2}
    start(site)
    sbatch((1, "N/A", "PENDING"))
    with pytest.raises(ngcflow.InputError, match="needs 2 submissions"):
        start(site, sweep=BY_TIME)
