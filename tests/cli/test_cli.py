import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

import ngcflow
from ngcflow.cli.root import cli
from tests.helpers import IMAGE, needs_bash, run, run_json, run_process, write


def test_flags_override_the_file_and_argv_follows_two_dashes():
    write("w.yaml", "image: nvcr.io/nvidia/pytorch\ngpus: 1\ncommand: old\n")
    flags = [
        "--image",
        IMAGE,
        "--set",
        "gpus=2",
        "--gpus",
        4,
        "--nodes",
        2,
        "--time",
        "1h",
        "--set",
        "env.LR=3e-4",
    ]
    text = run("render", "w.yaml", "--target", "pyxis", *flags, "--", "new", "--set", "a b", "--").stdout
    for expected in ("--gres=gpu:4", "--nodes=2", "--time=01:00:00", "LR=3e-4", "new --set 'a b' --\n"):
        assert expected in text


def test_an_image_needs_no_file_and_stdin_is_one(tmp_path):
    assert f"{IMAGE} nvidia-smi\n" in run("render", "--image", IMAGE, "--", "nvidia-smi").stdout
    assert f"source={tmp_path},target=/code" in run("render", "-", input=f"image: {IMAGE}\ncode: .").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--image"),
        (["pytorhc"], 'recipe "pytorch"'),
        ([IMAGE], f"--image {IMAGE}"),
        (["."], "Is a directory"),
        (["pytorch", "--target", "slurm"], "pyxis or slurm-apptainer"),
        (["pytorch", "--target", "dokcer"], '--target: "dokcer"'),
        (["pytorch", "--site", "dgx"], '"dgx2"'),
        (["pytorch", "--id", "a b"], "--id: "),
        (["pytorch", "--partition", "gpu"], "--set slurm.partition="),
        (["pytorch", "python", "a.py"], "A command goes after --"),
        (["261225-abcde"], "shell --job 261225-abcde"),
        (["last"], "shell --job last"),
        (["pytorch", "--set", "SEED=1"], "--set env.SEED=VALUE"),
        (["pytorch", "--set", "GPUS=1"], '"gpus"'),
        (["pytorch", "--time", "90"], "--time: time: "),
        (["pytorch", "--set", "gpus"], "KEY=VALUE"),
        (["pytorch", "--set", "gpus.x=1"], "found a mapping"),
        (["pytorch", "--set", "mounts=[${HOME}/a:/a]"], "not valid YAML"),
        (["pytorch", "--set", 'command=[python, "a.py]'], "not valid YAML"),
        (["me:canary@nvcr.io/a:1"], "password"),
        (["pytorch", "-o", "no/such/folder"], "cannot write"),
    ],
)
def test_bad_arguments(arguments, words):
    result = run("render", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr
    assert "canary" not in result.stderr


def test_a_refused_tag_alone_is_a_negative_answer():
    result = run("render", "--image", "r.io/a:latest")
    assert (result.exit_code, result.stdout, "--allow-floating" in result.stderr) == (1, "", True)
    assert run("render", "--image", "r.io/a:latest", "--allow-floating").exit_code == 0


def test_a_written_script_is_executable_and_never_replaces_its_input():
    write("w.yaml", f"image: {IMAGE}")
    assert run("render", "w.yaml", "-o", "job.sh").stdout == ""
    assert os.access("job.sh", os.X_OK)
    assert Path("job.sh").read_text() == run_json("render", "w.yaml")["text"]
    assert run("render", "w.yaml", "-o", "./w.yaml").exit_code == 2
    assert sorted(os.listdir()) == ["job.sh", "w.yaml"]


def test_init_starts_a_file_that_renders_and_loses_nothing():
    assert (run("init").stdout, run("init", "bcm-slurm").stdout) == ("workload.yaml\n", "site.yaml\n")
    assert "--partition=defq" in run("render", "workload.yaml", "--site", "site.yaml").stdout
    assert run("init", "jupyter").exit_code == 2
    assert "torchrun" in Path("workload.yaml").read_text()
    assert run("init", "jupyter", "--force").exit_code == 0
    assert Path("workload.yaml").read_text() == run("init", "jupyter", "-o", "-").stdout


def test_the_list_of_recipes_fits_80_columns():
    lines = run("recipes").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == [
        item["name"] for item in run_json("recipes")["recipes"]
    ]
    assert max(map(len, lines)) <= 80


def commands(group=cli, *path):
    for name in group.list_commands(None):
        yield " ".join([*path, name])
        if isinstance(command := group.get_command(None, name), click.Group):
            yield from commands(command, *path, name)


@pytest.mark.parametrize("command", list(commands()))
def test_every_help_has_an_example_and_fits_80_columns(command):
    text = run(*command.split(), "--help").stdout
    assert f"ngcflow {command}" in text.partition("Example")[2]
    assert max(map(len, text.splitlines())) <= 80


@needs_bash
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ren", "render"),
        ("render --target pyx", "pyxis"),
        ("render --site bc", "bcm-slurm"),
        ("init jup", "jupyter"),
    ],
)
def test_bash_completes(line, expected):
    program = write("ngcflow", f'#!/bin/sh\nexec "{sys.executable}" -m ngcflow "$@"\n').resolve()
    program.chmod(0o755)
    script = f"""
        eval "$("{program}" completion bash)"
        COMP_WORDS=(ngcflow {line}) COMP_CWORD={len(line.split())}
        _ngcflow_completion "{program}"; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [expected]


def test_render_and_ref_load_no_heavy_library():
    def loaded_by(*arguments):
        imports = run_process("-X", "importtime", *arguments).stderr.decode()
        return {line.rpartition("|")[2].strip() for line in imports.splitlines()}

    unavoidable = loaded_by("-c", "import click")  # On Python 3.10, that includes subprocess.
    for arguments in (["render", "dgx2-resnet", "--site", "dgx2"], ["ref", IMAGE]):
        loaded = loaded_by("-m", "ngcflow", *arguments) - unavoidable
        assert "ngcflow.cli.root" in loaded
        assert not loaded & {"rich", "requests", "docker", "pathspec", "socket", "subprocess"}


def test_the_bytes_do_not_depend_on_the_locale_or_the_hash_seed():
    write(
        "é/w.yaml",
        f"image: {IMAGE}\ncode: .\ncommand: [é]\nsecrets: [A, B, C]\nmounts: ['${{X}}:/x', '${{Y}}:/y']",
    )
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    outputs = {
        run_process("-m", "ngcflow", "render", "é/w.yaml", env={"PYTHONHASHSEED": seed, **env}).stdout
        for seed, env in (("1", {}), ("2", plain))
    }
    assert ["é".encode() in output for output in outputs] == [True]


def test_every_public_name_exists_and_has_a_docstring():
    assert [name for name in ngcflow.__all__ if not getattr(ngcflow, name).__doc__] == []


@pytest.mark.parametrize(("name", "remedy"), [("train.py", "ngcflow init"), ("job.sh", "ngcflow import")])
def test_a_program_is_not_read_as_a_workload(name, remedy):
    write(name, "if True:\n    a: b: c\n")
    result = run("render", name)
    assert (result.exit_code, remedy in result.stderr, "YAML" in result.stderr) == (2, True, False)


@pytest.mark.parametrize("flag", ["--gpus", "-v", "--rm"])
def test_a_launch_that_is_given_to_import_without_two_dashes(flag):
    result = run("import", "docker", "run", flag, "1", IMAGE)
    assert (result.exit_code, "ngcflow import -- docker run" in result.stderr) == (2, True)


@pytest.mark.parametrize(("word", "is_noted"), [("{lr}", True), ("{LR}", False), ("{lr}={LR}", False)])
def test_a_swept_key_in_the_wrong_case_is_noted(word, is_noted):
    result = run("render", "--image", IMAGE, "--sweep", "LR=1,2", "--", "train", word)
    assert (result.exit_code, "write {LR}" in result.stderr) == (0, is_noted)


@pytest.mark.parametrize(
    ("flags", "path", "is_noted"),
    [
        ([], "--out=/output/model", True),
        ([], "/data/output", False),
        (["--set", "output=runs"], "/output", False),
        (["--set", "mounts=runs:/output/model"], "/output/model", False),
    ],
)
def test_results_that_would_go_with_the_container_are_noted(flags, path, is_noted):
    result = run("render", "--image", IMAGE, *flags, "--", "train", path)
    assert (result.exit_code, "output is not set" in result.stderr) == (0, is_noted)


@needs_bash
def test_a_failed_run_ends_with_its_diagnosis():
    program = "echo 'RuntimeError: CUDA out of memory.' >&2; exit 7"
    done = run_process(
        "-m", "ngcflow", "run", "--image", IMAGE, "--target", "host", "--", "sh", "-c", program
    )
    assert (done.returncode, done.stdout, b"[cuda-oom]" in done.stderr) == (7, b"", True)


@needs_bash
def test_run_and_status_say_where_the_output_is(tmp_path):
    flags = ["--image", IMAGE, "--target", "host", "--set", "output=runs/{name}-{id}", "--", "true"]
    remarks = run_process("-m", "ngcflow", "run", *flags).stderr.decode()
    (folder,) = (tmp_path / "runs").iterdir()
    assert f"The output is in {folder}\n" in remarks
    assert f" {folder}\n" in run("status", "last").stdout


def test_a_launch_without_a_site_names_those_that_you_have(monkeypatch):
    monkeypatch.setattr("ngcflow.jobs.submission.detect_target", lambda: "docker")
    write("config/ngcflow/sites/mine.yaml", "gpu: H100")
    write("config/ngcflow/sites/other.yaml", "gpu: A100")
    assert "export NGCFLOW_SITE=mine" in run("run", "--image", "nvcr.io/nvidia/pytorch").stderr
