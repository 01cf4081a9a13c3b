"""What could hold a live reference is read, or fails."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import ngcflow
from ngcflow.pinning import files
from tests.helpers import run, run_process, write
from tests.pinning.helpers import APP, TAG, notebook

BAD = f"docker run {APP}:latest\n"
GOOD = f"docker run {APP}:{TAG}\n"
ARCHIVE = gzip.compress(bytes(range(256)), mtime=0)
PADDING = "# " + "x" * 97 + "\n"


def beyond_the_longest_path(name):
    """Even root cannot open it by its path. The folder that holds it can still be listed."""
    top = os.getcwd()
    while len(os.getcwd()) < 3900:
        os.mkdir("d" * 100)
        os.chdir("d" * 100)
    write(name, BAD)
    os.chdir(top)


def unreadable_file():
    beyond_the_longest_path("f" * 250 + ".sh")


def unreadable_folder():
    beyond_the_longest_path("f" * 250 + "/a.sh")


def link_to_a_file():
    os.symlink(write("../outside/a.sh", BAD), "a.sh")


def link_to_a_folder():
    os.symlink(write("../outside/a.sh", BAD).parent, "deploy")


def ignored_without_git():
    write(".git/index", "not one that git can read")
    write(".gitignore", "*.env\n")
    write("a.env", BAD)


def nested_variables():
    chain = "".join(f"V{number + 1}=$V{number}\n" for number in range(12))
    write("a.sh", f"V0=latest\n{chain}docker run {APP}:$V12\n")


UNREAD = {
    "file": unreadable_file,
    "folder": unreadable_folder,
    "link to a file": link_to_a_file,
    "link to a folder": link_to_a_folder,
    "no git": ignored_without_git,
    "huge": lambda: write("a.sh", PADDING * 700_000 + BAD),
    "unmarked utf-16": lambda: Path("a.ps1").write_bytes(BAD.encode("utf-16-le")),
    "cut utf-16": lambda: Path("a.ps1").write_bytes(BAD.encode("utf-16")[:-1]),
    "utf-32": lambda: Path("a.ps1").write_bytes(BAD.encode("utf-32")),
    "many references": lambda: write("a.sh", "# nvcr.io\n" * 10_000 + BAD),
    "busy tag": lambda: write("a.sh", "T=latest\n" + "echo $T\n" * 400 + f"docker run {APP}:${{T:-1.0}}\n"),
    "busy registry": lambda: write("a.sh", "R=nvcr.io/team\n" + "echo $R\n" * 400 + "docker run $R/a:latest"),
    "nested": nested_variables,
    "notebook": lambda: write("a.ipynb", notebook("#" * (5 << 20), f"T='latest'\n!docker run {APP}:{{T}}")),
}


@pytest.fixture(autouse=True)
def _a_project(monkeypatch):
    os.mkdir("project")
    monkeypatch.chdir("project")


@pytest.mark.parametrize("make", UNREAD.values(), ids=UNREAD)
def test_what_was_not_read_fails_every_command(ngc, make):
    make()
    good = write("good.sh", GOOD)
    folder = os.getcwd()
    result = run("check", folder, "--json", "--write-baseline", "../accepted.json")
    assert result.exit_code == 1
    assert [one["rule"] for one in json.loads(result.stdout)["findings"]] == ["unread"]
    assert not os.path.exists("../accepted.json")
    assert (run("pin", folder).exit_code, good.read_text()) == (2, GOOD)
    assert run("outdated", folder).exit_code == 3
    assert run("pin", folder, "--keep-going").exit_code == 3
    assert "@sha256:" in good.read_text()


@pytest.mark.parametrize(
    "content",
    [
        lambda: (PADDING * 350_000 + BAD).encode(),
        lambda: (PADDING * 45_000 + BAD).encode("utf-16"),
        lambda: f"#!/bin/sh\n{BAD}exit\n".encode() + ARCHIVE,
        lambda: f"#!/bin/sh\n{BAD}exit\n".encode() + ARCHIVE + bytes(70 << 20),
        lambda: f"# a stray \0\n{BAD}".encode(),
    ],
    ids=["35 MB", "9 MB of utf-16", "binary tail", "huge tail", "stray zero"],
)
def test_what_is_large_or_partly_binary_is_read(content):
    Path("install").write_bytes(content())
    assert [(one.rule, one.severity) for one in ngcflow.check_paths().findings] == [("floating", "error")]


def test_a_large_gitignore_hides_nothing():
    write(".gitignore", "*.sh\n" + PADDING * 11_000 + "!a.sh\n")
    write("a.sh", BAD)
    assert ngcflow.check_paths().failed


def test_unmarked_utf16_on_stdin_is_refused():
    assert run("check", "-", input=BAD.encode("utf-16-le")).exit_code == 2


def test_what_holds_no_live_reference_passes():
    starts = [b"\x7fELF\2\1\1\0", b"\x89PNG\r\n\x1a\n\0", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0"]
    for number, start in enumerate([*starts, b"a.sh" + bytes(508), b"%PDF-1.7\n\0"]):
        Path(f"binary{number}").write_bytes(start + b"\n" + BAD.encode())
    Path("wide.txt").write_bytes("no image\n".encode("utf-16-le"))
    Path("job.log").write_bytes(BAD.encode("utf-16-le"))
    write("corpus.txt", PADDING * (files.MAX_BYTES // 100 + 1))
    write("busy.py", f"image = '{APP}:{TAG}'\n" + "print(image)\n" * 500)
    write("runs/1/a.sh", BAD)
    write(".gitignore", "runs/\n")
    os.symlink("runs/1", "last")
    os.symlink("nowhere", "broken")
    os.symlink(write("../LICENSE", "text"), "LICENSE")
    report = ngcflow.check_paths()
    assert (report.findings, len(report.references)) == ((), 1)


def test_a_file_of_values_that_is_too_large_is_unread_though_it_names_no_registry(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 17)
    write("compose.yaml", f"services:\n  a:\n    image: {APP}:${{TAG}}\n")
    write(".env", PADDING * 2000 + "TAG=latest\n")
    assert [(one.path, one.rule) for one in ngcflow.check_paths().findings] == [(".env", "unread")]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_says_what_is_not_committed():
    write(".gitignore", "*.env\n")
    write("a.env", BAD)
    subprocess.run("git init -q && git add .gitignore", shell=True, check=True)
    assert not ngcflow.check_paths().failed


def test_it_is_an_error_only_in_live_code_and_no_baseline_excuses_it():
    Path("README.md").write_bytes(BAD.encode("utf-32"))
    assert run("check", "--write-baseline", "old.json").exit_code == 0
    assert run("check", "--baseline", "old.json", "--include", "docs").exit_code == 1
    assert "title=ngcflow unread" in run("check", "--format", "github").stdout
    assert run("check", "--include", "docs", "--exclude", "README.md").exit_code == 0


def test_pin_moves_no_archive(ngc):
    content = (f"#!/bin/sh\n{GOOD}" + PADDING * 100).encode() + ARCHIVE
    Path("install").write_bytes(content)
    (left,) = ngcflow.pin_paths(write=True).left_alone
    assert "binary part" in left.reason
    assert Path("install").read_bytes() == content


KILLED = """
import os, sys
from ngcflow.pinning.rewrite.writing import write_all

name, number = sys.argv[1], int(sys.argv[2])
real, calls = getattr(os, name), []

def kill_at_the_third(*arguments):
    calls.append(arguments)
    if len(calls) == 3:
        os.kill(os.getpid(), number)
    return real(*arguments)

setattr(os, name, kill_at_the_third)
old = open("a.sh", "rb").read()
write_all({path: (old, old + b"# new") for path in sorted(os.listdir())})
"""
NAMES = ["a.sh", "b.sh", "c.sh", "d.sh"]


def killed_while_writing(call, number):
    for name in NAMES:
        write(name, GOOD)
    assert run_process("-c", KILLED, call, str(number.value)).returncode == -number


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_until_every_file_is_written(call, number):
    killed_while_writing(call, number)
    assert {path.name: path.read_text() for path in Path().iterdir()} == dict.fromkeys(NAMES, GOOD + "# new")


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_what_sigkill_leaves_is_not_scanned_and_is_removed_by_the_next_pin(ngc, call):
    killed_while_writing(call, signal.SIGKILL)
    assert len(os.listdir()) <= len(NAMES) + 1
    assert [one.path for one in ngcflow.check_paths().references] == NAMES
    assert run("pin").exit_code == 0
    assert sorted(os.listdir()) == NAMES
