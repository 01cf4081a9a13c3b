"""Commands and the API on a site that has ssh."""

import io
import json
import os
import subprocess
from pathlib import Path

import pytest

import ngcflow
from tests.helpers import IMAGE, needs_bash, run, run_json, write

pytestmark = needs_bash


def workload(command, fields=""):
    write("w.yaml", f"image: r.io/app:1\ngpus: 0\ncommand: {json.dumps(command)}\n{fields}")
    return "w.yaml"


def git(*arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def test_a_job_gets_this_machines_code_and_secret_and_its_output_comes_back(far, monkeypatch):
    monkeypatch.setenv("TOKEN", "canary")
    write(".gitignore", "data/\n")
    write("data/big", "stays here")
    write("odd '$x\n.txt", "odd")
    command = 'cat odd*; ls; test "${#TOKEN}" = 6 && exit 3'
    workload(command, "code: .\nsecrets: [TOKEN]\noutput: runs/{name}-{id}")
    git("init", "-q")
    git("add", "w.yaml")
    git("commit", "-qm", "first")

    result = run("run", "w.yaml", "--offline")
    assert (result.exit_code, result.stdout.startswith("odd"), "data" in result.stdout) == (3, True, False)
    assert "files that git ignores are not sent to far: data/." in result.stderr
    (job,) = run_json("status")["jobs"]
    assert f"ngcflow get {job['id']}" in result.stderr
    assert (job["state"], job["code"]["commit"], job["code"]["dirty"]) == (
        "failed",
        git("rev-parse", "HEAD"),
        True,
    )
    assert job["folder"].startswith(str(far.folder))

    fetched = ngcflow.get_output("last")
    assert (fetched.folder, "job.log" in fetched.copied) == (os.path.abspath(f"runs/w-{job['id']}"), True)
    files = [path for path in far.folder.parent.rglob("*") if path.is_file()]
    assert [path for path in files if b"canary" in path.read_bytes()] == []


def test_the_api_gives_the_same_values_and_errors(far):
    notes = []
    fields = {"image": "r.io/app:1", "gpus": 0, "command": "echo $N"}
    job = ngcflow.start_workload(fields, "far", sweep={"N": range(2)}, offline=True, on_note=notes.append)
    log = io.BytesIO()
    ended = ngcflow.wait_job(job, log)
    assert (ended.state, [copy.settings for copy in ended.copies]) == ("succeeded", [{"N": "0"}, {"N": "1"}])
    assert log.getvalue().count(b"\n") == 2
    with pytest.raises(ngcflow.InputError) as caught:
        ngcflow.start_workload({**fields, "secrets": ["UNSET"]}, "far", offline=True)
    assert (caught.value.problems[0].field, caught.value.problems[0].source) == ("secrets", "<workload>")


def test_a_host_that_is_down_hides_no_other_job_and_is_not_guessed_about(far):
    here = run("run", workload("true"), "--target", "host", "--offline", "-d").stdout.strip()
    there = run("run", "w.yaml", "--offline", "-d").stdout.strip()
    assert run_json("status", "last")["jobs"][0]["id"] == there

    far.take_down("far")
    listed = run_json("status")
    assert (listed["unreachable"], [job["id"] for job in listed["jobs"]]) == (["far"], [here, there])
    assert listed["jobs"][1]["in_doubt"]
    refused = run("cancel", "last")
    assert (refused.exit_code, "Connection refused" in refused.stderr) == (3, True)
    assert run("logs", here).exit_code == 0
    assert run("run", "w.yaml").exit_code == 125


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("no-such-python", "no-such-python: command not found"),
        ("old() { echo Python 3.6.8; false; }; old", "3.6.8"),
    ],
)
def test_it_says_which_python_it_lacks(far, python, words):
    result = run("site", "detect", "--ssh", "far", "--ssh-python", python)
    assert (result.exit_code, result.stdout) == (3, "")
    assert all(text in result.stderr for text in ("Python 3.10 or later on far", words, "ssh_python:"))


@pytest.mark.parametrize("host", ["-oProxyCommand=x", "a b", "a;b", "$(x)", ""])
def test_a_host_is_never_an_option_or_shell_text(far, host):
    assert run("site", "detect", "--ssh", host).exit_code == 2
    assert not (far.folder / "calls").exists()


def test_a_sites_path_cannot_be_relative(far):
    far.add_site("far", image_cache="images")
    result = run("cache", "list")
    assert (result.exit_code, "far.yaml:4: image_cache" in result.stderr) == (2, True)


def test_render_names_the_copies_and_needs_no_connection(far):
    far.add_site("far", runtime="docker", ssh_folder="/scratch/$USER")
    write("w.yaml", f"image: {IMAGE}\ncode: .\nmounts: [/data:/data, ~/a:/a, ../b:/b]")
    text = run("render", "w.yaml").stdout.replace('"', "")
    top = f"/scratch/$USER/{os.readlink(Path(os.environ['XDG_STATE_HOME'], 'ngcflow/ssh/name'))}"
    for source in (f"{top}{Path.cwd()}", f"{top}{Path.cwd().parent}/b", "/data", "$HOME/a"):
        assert f"source={source},target" in text
    assert not (far.folder / "calls").exists()


def test_the_list_of_causes_has_the_hosts_own(far):
    rules = "rules: {id: purged, match: purged, summary: It is gone., fix: x}"
    write(far.folder / "far/.config/ngcflow/rules/own.yaml", rules)
    assert {"id": "purged", "summary": "It is gone."} in run_json("explain", "--list", "--site", "far")[
        "causes"
    ]
