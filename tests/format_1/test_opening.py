"""What ngcflow wrote at commit d353c6e still opens, whole.

That commit wrote all of `home` but the files that `check` reads in project/repo, whose policy is from its
manual. Its jobs ran in the lab. `printed.json` has what it printed for each command. Only the machine's name
and paths were replaced. Never write these files again with a later ngcflow.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

import ngcflow
from tests.helpers import IMAGE, needs_bash, run, run_json
from tests.jobs.conftest import tools

__all__ = ["tools"]

HERE = Path(__file__).parent
PRINTED = json.loads((HERE / "printed.json").read_text())
# The wording of advice may change, and the rest belong to the copy of a cached image.
MAY_DIFFER = {"summary", "fix", "remedy", "owner", "pulled", "used"}
CACHED_IMAGE = "127.0.0.1:5000/test/tiny:1"

pytestmark = [needs_bash, pytest.mark.usefixtures("tools")]


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    shutil.copytree(HERE / "home", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("state/ngcflow/jobs/*/*"):
        path.write_text(path.read_text().replace("/home/user", str(tmp_path)))
    # Git keeps no hard links.
    (by_digest,) = tmp_path.glob("cache/ngcflow/images/*sha256*.sqsh")
    (by_tag,) = tmp_path.glob("cache/ngcflow/images/*+1+*.sqsh")
    by_tag.unlink()
    os.link(by_digest, by_tag)
    by_digest.chmod(0o644)
    monkeypatch.setenv("NGCFLOW_OFFLINE", "1")
    monkeypatch.chdir(tmp_path / "project")


def assert_holds(new, old, where="output"):
    """All that `old` has. `new` may have more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, where
            if key not in MAY_DIFFER:
                assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item, where)
    else:
        assert new == old, where


@pytest.mark.parametrize("command", PRINTED)
def test_a_command_prints_all_that_it_did(command, tmp_path):
    result = run(*command.split())
    printed = result.stdout.replace(str(tmp_path), "/home/user")
    if "--json" in command:
        printed = json.loads(printed)
    assert_holds({"exit_code": result.exit_code, "stdout": printed}, PRINTED[command])


def test_a_job_that_was_running_is_followed_and_cancelled(tools, tmp_path):
    (script,) = tmp_path.glob("state/ngcflow/jobs/*/running.sbatch")
    tools.add("squeue", f"5|N/A|RUNNING|0|n1|1798730220|1798730820|None|{script}|\n")
    tools.add("scancel")
    states = {job["name"]: job["state"] for job in run_json("status")["jobs"]}
    assert states == {"oom": "failed", "copies": "succeeded", "pod": "cancelled", "running": "running"}
    assert run("logs", "running").stdout.endswith("begun\n")
    assert run("cancel", "running").exit_code == 0
    assert "scancel 5" in tools.calls


def test_a_job_is_repeated():
    result = run("run", "--repeat", "copies")
    assert result.exit_code == 0, result.stderr
    assert "copy 2" in run("logs", "last").stdout


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "html"])
def test_a_result_is_reported(form):
    assert "400.5" in run("bench", "report", "base.bench.json", "--format", form).stdout


def test_a_run_takes_the_cached_image(tools):
    tools.add("enroot")
    tools.add("sbatch", "12\n")
    Path("site.yaml").write_text("{scheduler: slurm, runtime: pyxis, arch: amd64, pull_on: login}")
    flags = ["--image", CACHED_IMAGE, "--site", "./site.yaml"]
    (image,) = run_json("cache", "list")["images"]
    assert os.path.samefile(run_json("pull", *flags)["path"], image["path"])
    assert run_json("run", *flags, "--set", "command=true", "--detach")["scheduler_id"] == "12"
    assert not [call for call in tools.calls if call.startswith("enroot import")]
    assert run_json("cache", "list")["images"][0]["pulled"] == image["pulled"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("imported.yaml", ["--shm-size", "8888:8888", "LR=0.1", "/data", "train.py"]),
        ("pytorch-multinode.yaml --site ./bcm-slurm.yaml", ["--nodes=2", "torchrun", "--container-image"]),
        ("pytorch-multinode.yaml --site ./detected.yaml --gpus 4", ["--partition=gpu", "--gres=gpu:4"]),
        ("nim.yaml --site ./k8s-gpu-operator.yaml --set serve.cache=", ["Deployment", "NGC_API_KEY"]),
    ],
)
def test_its_workloads_and_sites_render(arguments, expected):
    text = run_json("render", *arguments.split())["text"]
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize("name", ["detected.yaml", "bcm-slurm.yaml", "k8s-gpu-operator.yaml"])
def test_a_site_keeps_every_field(name):
    written = yaml.safe_load(Path(name).read_text()).keys() - {"version"}
    assert written <= ngcflow.load_site(name).settings.keys()


def test_the_inputs_in_a_record_render(tmp_path):
    (record,) = (path.parent for path in tmp_path.glob("state/ngcflow/jobs/*/oom.sbatch"))
    flags = ["--site", record / "site.json", "--image", IMAGE]
    text = run_json("render", record / "workload.json", *flags)["text"]
    expected = ["--time=00:10:00", "--gres=gpu:1", "LR=0.1", "--unsquash", "/scratch/images", "runs/oom"]
    assert [part for part in expected if part not in text] == []
