"""The keys that the reference gives for each `--json` are those that the command prints."""

import json
import os
import shutil
from unittest.mock import Mock

import pytest

import ngcflow
from ngcflow.cli.root import cli
from ngcflow.jobs.deploying import deploy
from tests.catalog.conftest import ngc, pauses
from tests.format_1.test_opening import HERE
from tests.helpers import IMAGE, ROOT, needs_bash, run, write
from tests.reference.commands_page import commands_under, options_of
from tests.reference.json_page import OBJECTS, OUTPUTS, Choices
from tests.site.conftest import answers, install, login, machine, on_slurm

__all__ = ["answers", "install", "login", "machine", "ngc", "on_slurm", "pauses"]

LOG = ROOT / "examples/dgx2-resnet.log"
ON_THE_HOST = f"--image {IMAGE} --target host --gpus 0"
LINES = [
    "recipes",
    f"import -- docker run -p 80:80 {IMAGE} x",
    "render pytorch --target pyxis",
    "status oom",
    "explain oom",
    "get oom -o copy",
    f"bench parse {LOG}",
    "bench compare base.bench.json base.bench.json",
    "bench report base.bench.json",
    "search pytorch",
    "tags pytorch",
    "resolve pytorch --gpu H100",
    f"inspect {IMAGE} --gpu H100",
    f"ref {IMAGE}",
    "pull 127.0.0.1:5000/test/tiny:1 --site ./site.yaml",
    "cache list",
    "cache prune --unused-for 0 --dry-run",
    "check repo",
    "outdated repo --diff",
    "site list",
]
ONLY_SOMETIMES = {"unreachable", "node_comparison"}


def assert_shaped(value, shape):
    if isinstance(shape, Choices):
        assert value is None or value in shape
        return
    if isinstance(shape, tuple):
        shape = OBJECTS[shape[0]] | shape[1]
    if isinstance(shape, str):
        shape = OBJECTS.get(shape)
    if value is None or not shape:
        return
    if isinstance(value, list):
        for item in value:
            assert_shaped(item, shape)
        return
    assert value.keys() - ONLY_SOMETIMES == shape.keys() - ONLY_SOMETIMES
    for key, inner in value.items():
        assert_shaped(inner, shape[key])


def documented():
    return {name: shape for names, shape in OUTPUTS.items() for name in names.split(", ")}


def assert_documented(line):
    options, dashes, command = line.partition(" -- ")
    result = run(*f"{options} --json{dashes}{command}".split())
    assert result.stdout, result.stderr
    printed = json.loads(result.stdout)
    assert printed.pop("schema") == 1
    name = max((name for name in documented() if f"{line} ".startswith(f"{name} ")), key=len)
    assert_shaped(printed, documented()[name])


def test_every_command_with_json_is_in_the_reference():
    with_json = {name for name, command in commands_under("", cli).items() if "--json" in options_of(command)}
    assert with_json <= documented().keys()


@needs_bash
@pytest.mark.parametrize("line", LINES)
def test_a_command_that_reads_files(line, tmp_path, monkeypatch):
    shutil.copytree(HERE / "home", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("state/ngcflow/jobs/*/*.json"):
        path.write_text(path.read_text().replace("/home/user", str(tmp_path)))
    monkeypatch.chdir("project")
    write("site.yaml", "{scheduler: slurm, runtime: pyxis, arch: amd64, pull_on: login}")
    assert_documented(line)


@needs_bash
def test_the_commands_that_launch(monkeypatch):
    # The fixture `install` has left too few tools for a job.
    monkeypatch.setenv("PATH", os.defpath)
    assert_documented(f"run {ON_THE_HOST} --detach -- true")
    ngcflow.wait_job("last")
    assert_documented(f"bench run {ON_THE_HOST} -- cat {LOG}")


def test_pin(ngc, monkeypatch):
    monkeypatch.delenv("NGCFLOW_OFFLINE")
    write("run.sh", "docker run nvcr.io/team/app:25.06-py3")
    assert_documented("pin run.sh --diff")


@pytest.mark.parametrize("line", ["site detect", "doctor", "gpus"])
def test_a_command_that_asks_a_cluster(line, on_slurm):
    assert_documented(line)


def test_the_commands_for_kubernetes(install, monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", "canary")
    install("kubectl", "cat >/dev/null")
    assert_documented("secrets -n team")
    result = ngcflow.DeployResult("created", 0, ngcflow.Job("a", "llm", "running"))
    monkeypatch.setattr(deploy, "deploy", Mock(return_value=result))
    assert_documented("deploy vllm --target k8s")
