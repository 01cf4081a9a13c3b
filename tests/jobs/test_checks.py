import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import ngcflow
from ngcflow.workload.export import site_fields, workload_fields
from tests import awkward
from tests.helpers import DIGEST, faults, needs_bash, objects, render, run, run_json, write

pytestmark = needs_bash
START = ["run", "--target", "slurm-apptainer", "--set", "command=x", "--detach"]
APP = "nvcr.io/team/app"


@pytest.fixture
def slurm(tools):
    """It takes every job, and a compute node pulls."""
    tools.add("sbatch", "41\n")
    write("site.yaml", "pull_on: compute")
    return lambda *more: run(*START, "--site", "./site.yaml", *more)


def test_all_local_faults_come_at_once_and_nothing_is_asked_or_submitted(tools, monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    write(
        "w.yaml",
        f"image: {APP}:1\nmounts:\n- /absent\n- ${{UNSET}}/x:/x\nsecrets: [UNSET]\noutput: /dev/null/x\n",
    )
    result = run(*START, "w.yaml")
    assert result.exit_code == 125
    assert re.findall(r"(?m)^w.yaml:(\d)", result.stderr) == list("3456")
    assert (tools.calls, ngcflow.list_jobs()) == ([], [])


def test_a_secret_in_a_file_that_others_can_read_is_not_called_unset(slurm, monkeypatch):
    monkeypatch.delenv("TOKEN", raising=False)
    write("config/ngcflow/secrets/TOKEN", "canary")
    Path("config/ngcflow/secrets/TOKEN").chmod(0o644)
    result = slurm("--image", f"{APP}:1", "--offline", "--set", "secrets=TOKEN")
    assert (result.exit_code, "chmod 600" in result.stderr, "canary" in result.stderr) == (125, True, False)


@pytest.mark.parametrize(
    "arguments", [["--nonsense"], [], ["absent.yaml"], ["pytorch", "--json"], ["pytorch", "--set", "x"]]
)
def test_any_failure_before_the_start_is_125(tools, arguments):
    assert run("run", "--target", "docker", *arguments).exit_code == 125


def test_the_digest_is_resolved_and_a_missing_or_unfit_image_is_refused(slurm, ngc):
    assert "The nearest are: 25.06-py3" in slurm("--image", f"{APP}:25.07-py3").stderr
    write("site.yaml", "pull_on: compute\ngpu: V100")
    refused = slurm("--image", f"{APP}:25.06-py3", "--gpus", "1")
    assert (refused.exit_code, "does not run here" in refused.stderr, ngcflow.list_jobs()) == (125, True, [])
    started = json.loads(slurm("--image", f"{APP}:25.06-py3", "--force", "--json").stdout)
    assert (started["image"], started["scheduler_id"]) == (
        f"{APP}:25.06-py3@{ngc.tags['team/app']['25.06-py3']}",
        "41",
    )


def test_an_unreachable_registry_is_a_note(slurm, ngc):
    ngc.overrides.append(lambda request: (503, {}, b""))
    result = slurm("--image", f"{APP}:25.06-py3")
    assert (result.exit_code, "The image is not checked" in result.stderr) == (0, True)
    assert run_json("status", result.stdout.strip())["jobs"][0]["image"] == f"{APP}:25.06-py3"


def test_the_ngc_key_goes_to_a_job_that_pulls_in_private_files_only(slurm, ngc, monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", "nvapi-canary")
    folder = Path(json.loads(slurm("--image", f"{APP}:25.06-py3", "--json").stdout)["folder"])
    holders = [path for path in folder.rglob("*") if path.is_file() and "canary" in path.read_text()]
    assert {(path.parent.parent.name, path.stat().st_mode & 0o777) for path in holders} == {
        ("secrets", 0o600)
    }
    netrc = (folder / "secrets/.login/.credentials").read_text()
    assert re.findall(r"machine (\S+) login \$oauthtoken", netrc) == ["nvcr.io", "authn.nvidia.com"]


def test_the_python_api_starts_and_cancels(slurm, ngc, tools):
    site = {"scheduler": "slurm", "runtime": "pyxis", "pull_on": "compute"}
    job = ngcflow.start_workload({"image": f"{APP}:25.06-py3", "command": "x"}, site)
    assert job.state == "pending"
    tools.add("squeue", f"41|N/A|PENDING|0||N/A|N/A|Priority|{job.folder}/app.sbatch|")
    tools.add("scancel")
    assert ngcflow.cancel_job(job)
    assert "scancel 41" in tools.calls


@pytest.mark.parametrize(("help_text", "target"), [("--container-image=", "pyxis"), ("", "slurm-apptainer")])
def test_the_target_is_detected_and_named(tools, help_text, target):
    tools.add("srun", help_text)
    assert f"Using the target {target}," in run("run", "pytorch", "--offline").stderr


def test_what_a_record_keeps_reads_back_the_same(monkeypatch, tmp_path):
    fields = {
        "image": f"{APP}:1@{DIGEST}",
        "command": ["x", *awkward.VALUES],
        "env": awkward.ENV,
        "code": "a b",
    }
    fields |= {"output": "~/{name}-{id}", "mounts": [{"source": "a:b", "target": "/c", "read_only": True}]}
    fields |= {"time": "90m", "memory": "1.5G", "ports": ["0.0.0.0:1:2", 3], "array": "1-9:2%3", "retries": 0}
    fields |= {"entrypoint": False, "slurm": {"options": "--comment 'a b'", "warning": "5m"}}
    fields |= {
        "kubernetes": {"volumes": {"/d": {"pvc": "d"}}, "patch": {"spec": {"time": 5, "x": None, "y": "7"}}}
    }
    sites = [ngcflow.load_site(recipe.name) for recipe in ngcflow.list_recipes() if recipe.kind == "site"]
    workloads = [
        ngcflow.load_workload({**fields, "gpus": gpus}) for gpus in (0, "all", "h100:8", "device=0,1")
    ]
    monkeypatch.chdir(write("elsewhere/x", "").parent)
    for workload in workloads:
        assert ngcflow.load_workload(write("w.json", json.dumps(workload_fields(workload)))) == workload
    for site in [*sites, ngcflow.load_site({"ulimits": {}, "partitions": {"a": {"max_time": "1h"}}})]:
        again = ngcflow.load_site(write(tmp_path / "s.json", json.dumps(site_fields(site))))
        assert replace(again, name=site.name) == site


def test_retries_in_each_schedulers_terms():
    assert "#SBATCH --signal=B:USR1@120" in render("pyxis", retries=2, time="4h").text
    assert "#SBATCH --signal=B:USR1@30" in render("pyxis", retries=2, time="2m").text
    assert "trap 'relay USR1' URG" in render("pyxis", retries=2, slurm={"signal": "USR1"}).text
    assert "#SBATCH --no-requeue" in render("pyxis", retries=0).text
    assert "#PBS -r y" in render("pbs", retries=2).text
    assert objects(retries=2)["Job"]["spec"]["backoffLimit"] == 2
    assert "not applied" in render("docker", retries=2).notes[0].message
    assert faults("pyxis", retries=1, time="5m", slurm={"warning": "5m"})[0].field == "slurm.warning"


@pytest.mark.parametrize(
    ("output", "errors", "kept"),
    [
        ("", "Invalid account", 0),
        ("", "Unable to contact slurm controller (receive failure)", 1),
        ("41\n", "x", 1),
    ],
)
def test_only_a_plain_refusal_drops_the_record(slurm, tools, output, errors, kept):
    tools.add("sbatch", output, 1, errors)
    script = (tools.folder / "sbatch").read_text()
    write(tools.folder / "sbatch", script.replace("\n", '\n[ "$1" != --test-only ] || exit 0\n', 1))
    slurm("--image", str(write("app.sif", "")), "--offline")
    assert len(ngcflow.list_jobs()) == kept


@pytest.mark.parametrize(
    ("shown", "ending"), [("PreemptTime=None", "exit"), ("PreemptTime=2026-01-01", "requeued")]
)
def test_a_job_that_checkpoints_in_its_grace_time_has_not_succeeded(tools, monkeypatch, shown, ending):
    tools.add("srun")
    tools.add("scontrol", f"JobId=7 Restarts=0 {shown}")
    write("record/secrets/TOKEN", "x")
    for name, value in {"NGCFLOW_RECORD": "record", "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    done = subprocess.run(["bash"], input=render("pyxis", job_id="a", image="x.sqsh").text, text=True)
    assert Path("record/events").read_text().split()[-1] == ending
    assert (done.returncode != 0, Path("record/secrets").exists()) == (ending != "exit",) * 2
