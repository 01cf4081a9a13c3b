"""What is sent to the cluster, and what `get` brings back."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ngcflow
from ngcflow.remote import download
from tests.helpers import needs_bash, run, write

pytestmark = needs_bash
JOB = {"image": "r.io/app:1", "gpus": 0, "code": ".", "command": "true"}


def frozen_files(notes=None):
    """Submits a job, and gives each file of its snapshot."""
    on_note = None if notes is None else notes.append
    job = ngcflow.start_workload(JOB, "far", offline=True, on_note=on_note)
    snapshot = Path(ngcflow.wait_job(job).code.snapshot)
    files = {str(path.relative_to(snapshot)): path for path in snapshot.rglob("*")}
    return {name: content_of(path) for name, path in files.items() if path.is_symlink() or path.is_file()}


def content_of(path):
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    return path.read_text() + ("*" if os.access(path, os.X_OK) else "")


def test_the_copy_follows_every_kind_of_change_and_loses_no_edit_of_the_clusters(far):
    for name in (
        "same-size",
        "gone",
        "to-folder",
        "to-file/inner",
        "edited",
        "edited-and-gone",
        "mode",
        "empty",
    ):
        write(name, "" if name == "empty" else "one")
    Path("link").symlink_to("to-file")
    assert frozen_files()["link"] == "-> to-file"

    for name in ("edited", "edited-and-gone", "own"):
        write(far.copy_of(name), "theirs")
    before = os.stat("same-size")
    write("same-size", "two")
    os.utime("same-size", ns=(before.st_atime_ns, before.st_mtime_ns))
    for name in ("gone", "to-folder", "edited-and-gone", "link"):
        os.unlink(name)
    shutil.rmtree("to-file")
    for name in ("to-folder/inner", "to-file", "link/inner"):
        write(name, "two")
    os.chmod("mode", 0o755)

    notes = []
    expected = {"edited": "one", "mode": "one*", "empty": ""}
    expected |= dict.fromkeys(("same-size", "to-folder/inner", "to-file", "link/inner"), "two")
    assert frozen_files(notes) == expected
    assert [far.copy_of(name).read_text() for name in ("edited", "edited-and-gone", "own")] == ["theirs"] * 3
    assert not far.copy_of("gone").exists()
    assert any("not replaced: edited." in note.message for note in notes)

    shutil.rmtree(far.copy_of("/"))  # As a purge of scratch does.
    assert frozen_files() == expected


def test_a_launch_from_the_home_sends_none_of_its_hidden_files(far, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    for name in (".ssh/id_ed25519", ".netrc", "src/.flake8"):
        write(name, "text")
    assert frozen_files() == {"src/.flake8": "text"}


@pytest.fixture
def output():
    job = ngcflow.start_workload({**JOB, "code": None, "output": "out"}, target="host", offline=True)
    ngcflow.wait_job(job)
    return Path("out")


def test_get_says_that_an_output_is_here_already(output):
    result = run("get", "last")
    assert (result.stdout, "add -o FOLDER" in result.stderr) == (f"{output.absolute()}\n", True)


def test_get_overwrites_only_what_is_older(output):
    for name in ("older", "newer", "a/b"):
        write(output / name, "theirs")
    (output / "latest").symlink_to("a")
    for name, when in (("older", 1), ("newer", 4e9)):
        os.utime(write(f"here/{name}", "mine"), (when, when))
    result = run("get", "last", "-o", "here")
    assert (result.exit_code, "yours is newer: newer" in result.stderr) == (0, True)
    assert [content_of(Path("here", name)) for name in ("older", "newer", "a/b", "latest")] == [
        "theirs",
        "mine",
        "theirs",
        "-> a",
    ]
    assert ngcflow.get_output("last", to="here").copied == ()
    assert ngcflow.get_output("last", "/output/latest", to="part").copied == ("latest/b",)


@pytest.mark.parametrize(("path", "code"), [("../x", 2), ("/etc", 2), ("nothing", 1), ("/code", 2)])
def test_get_takes_only_a_path_that_the_job_has(output, path, code):
    assert run("get", "last", path, "-o", "here").exit_code == code
    assert not Path("here").exists()


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_get_goes_on_with_a_part_only_of_the_same_version(output, monkeypatch, is_rewritten):
    (output / "model").write_bytes(os.urandom(3 << 20))
    read_block, positions = download.read_block, []

    def cut_once(path, position, listed):
        positions.append(position >> 20)
        if positions == [0, 1, 2]:
            raise KeyboardInterrupt
        return read_block(path, position, listed)

    monkeypatch.setattr(download, "read_block", cut_once)
    assert run("get", "last", "model", "-o", "here").exit_code == 130
    assert not Path("here/model").exists()
    if is_rewritten:
        (output / "model").write_bytes(os.urandom(3 << 20))
    assert run("get", "last", "model", "-o", "here").exit_code == 0
    assert positions[3:] == ([0, 1, 2] if is_rewritten else [2])
    assert (os.listdir("here"), Path("here/model").read_bytes()) == (
        ["model"],
        (output / "model").read_bytes(),
    )


def test_get_does_not_put_two_files_in_one_place(output):
    """A Mac takes README and readme for one name, as it does these two here."""
    os.utime(write(output / "a/file", "first"), (1, 1))
    write(output / "b/file", "second")
    Path("here/a").mkdir(parents=True)
    Path("here/b").symlink_to("a")
    fetched = ngcflow.get_output("last", to="here")
    assert (list(fetched.failed), Path("here/a/file").read_text()) == (["b/file"], "first")


def test_get_goes_on_past_a_name_that_this_disk_refuses(output, monkeypatch):
    """As a Mac does one that is not UTF-8."""
    replace = os.replace

    def choosy(source, target):
        if str(target).endswith("here/a"):
            raise OSError(errno.EILSEQ, "Illegal byte sequence")
        replace(source, target)

    write(output / "a", "")
    write(output / "b", "")
    monkeypatch.setattr(os, "replace", choosy)
    fetched = ngcflow.get_output("last", to="here")
    assert (list(fetched.failed), "b" in fetched.copied) == (["a"], True)


def test_of_several_gets_at_once_one_copies_each_file(output):
    for number in range(50):
        write(output / str(number), "text")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: ngcflow.get_output("last", to="here"), range(4)))
    assert sorted(name for fetched in results for name in fetched.copied) == sorted(os.listdir("here"))
