"""How far outdated goes, pin --refresh, workflow languages, and patches beside secrets."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import ngcflow
from tests.catalog.conftest import OLD
from tests.helpers import run, write
from tests.pinning.helpers import TAG, filled, sample
from tests.pinning.test_rewriting import PINNED, digest

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
NIM = "nvcr.io/nim/meta/llama"


@pytest.fixture
def nim(ngc):
    for tag in ("1.8", "1.8.3", "1.8.5", "1.10.1", "2.0.1"):
        ngc.add("nim/meta/llama", tag)


def proposed(**options):
    return [change.new_image.partition(":")[2] for change in ngcflow.find_outdated(**options).changes]


@pytest.mark.usefixtures("nim")
@pytest.mark.parametrize(
    ("tag", "level", "newest"),
    [
        ("1.8.3", "patch", ["1.8.5"]),
        ("1.8.3", "minor", ["1.10.1"]),
        ("1.8.3", "major", ["2.0.1"]),
        ("1.8.5", "patch", []),
        ("1.8", "patch", []),
        ("1.8", "minor", ["1.10.1"]),
    ],
)
def test_a_level_limits_the_step(tag, level, newest):
    write("Dockerfile", f"FROM {NIM}:{tag}")
    assert proposed(level=level) == newest
    assert run("outdated", "--level", level).exit_code == len(newest)


@pytest.mark.usefixtures("nim")
@pytest.mark.parametrize(
    ("ranges", "newest"),
    [
        ('"nvcr.io/nim/*" = "<2"', "1.10.1"),
        (f'"{NIM}" = "1.8"', "1.8.5"),
        ('"*/llama" = "patch"', "1.8.5"),
        ('"nvcr.io/nim/" = "v1.8.x"', "1.8.5"),
        ('"nvcr.io/nim/meta" = ">=1.8 <2"', "1.10.1"),
        (f'"nvcr.io/nim/*" = "minor", "{NIM}" = "!=1.10.1"', "1.8.5"),
        (f'"{NIM}:1.7*" = "patch"', "2.0.1"),
    ],
)
def test_the_policy_holds_one_image_back(ranges, newest):
    sample("Dockerfile", f"FROM {NIM}:1.8.3\nFROM §A:§T")
    write("ngcflow.toml", f"ranges = {{ {ranges} }}")
    assert proposed() == [newest, "25.06-py3"]
    assert {reference.path for reference in ngcflow.check_paths().references} == {"Dockerfile"}


@pytest.mark.usefixtures("nim")
def test_what_is_held_back_is_told_and_does_not_fail():
    write("Dockerfile", f"FROM {NIM}:1.10.1")
    write("ngcflow.toml", 'ranges = { "nvcr.io/nim/*" = "<2" }')
    result = run("outdated")
    assert (result.exit_code, 'holds it to "<2"; the newest is 2.0.1' in result.stderr) == (0, True)
    with pytest.raises(ngcflow.InputError, match="not a level"):
        ngcflow.find_outdated(level="small")


WDL_TASK = """task a {
  input { String i = "§" }¶
  command { echo "it's ~{i}" }
  runtime { docker: "~{i}" }
}
"""
WORKFLOWS = [
    ("main.nf", 'process A {\n  container "§"¶\n  script: "echo hi"\n}\n'),
    ("main.nf", "/* it's */\nprocess A { container '§' }¶\r\n"),
    ("main.nf", "container \"${ engine == 'a' ?\n  '§' :\n  'other' }\"¶\nscript:\n'''\nls\n'''\n"),
    ("nextflow.config", "process.container = '§' // why¶\n"),
    ("conf/gpu.config", "process {\n  withName: 'A' {\n    container = '§'¶\n  }\n}\n"),
    ("a.wdl", WDL_TASK),
    (
        "a.wdl",
        'task a {\n  command <<<\n    echo \'\n  >>>\n  runtime {\n    container: "§" # why¶\n  }\n}\n',
    ),
    ("a.wdl", 'String i = select_first([given,\n  "§"])¶\n'),
]


def pinned_workflow(name, text):
    marker = "#" if name.endswith(".wdl") else "//"
    before = text.replace("§", "§A:§T").replace("¶", "")
    return name, before, text.replace("§", "§A@§D").replace("¶", f"  {marker} app:§T")


@pytest.mark.parametrize(("name", "before", "after"), [pinned_workflow(*one) for one in WORKFLOWS])
def test_wdl_and_nextflow_are_pinned_and_moved_on(ngc, name, before, after):
    path = sample(name, before)
    assert run("pin").exit_code == 0
    assert path.read_bytes().decode() == filled(after, digest(ngc))
    assert ngcflow.check_paths(require_digest=True, online=True).findings == ()
    run("outdated", "--update")
    assert path.read_bytes().decode() == filled(after.replace("§T", "25.06-py3"), digest(ngc, "25.06-py3"))


def test_refresh_takes_a_moved_tags_digest_in_every_spelling(ngc):
    texts = {sample(f"{n}/{name}", text, digest(ngc)): text for n, (name, _, text) in enumerate(PINNED)}
    assert ngcflow.pin_paths(refresh=True).changes == ()
    moved = ngc.add("team/app", TAG, {"PATCH": "1"})
    assert ngcflow.pin_paths().changes == ()
    assert "ngcflow pin --refresh" in run("check", "--online").stdout
    assert run("pin", "--refresh", "--diff").exit_code == 1
    assert run("pin", "--refresh").exit_code == 0
    for path, text in texts.items():
        assert path.read_bytes().decode() == filled(text, moved)


def test_refresh_leaves_a_platforms_digest_and_one_without_a_tag(ngc):
    index = ngcflow.inspect_image(filled("§A:§T")).digest
    platform = ngc.add("team/app", "one", {"TAG": TAG, **OLD}, archs=["amd64"])
    text = f"FROM §A:§T@{platform}\nFROM §A@{index}\nFROM §A:25.06-py3\n"
    sample("Dockerfile", text)
    report = ngcflow.pin_paths(refresh=True)
    assert [change.line for change in report.changes] == [3]
    assert [(left.line, "no tag" in left.reason) for left in report.left_alone] == [(2, True)]


def test_refresh_changes_nothing_if_a_tag_is_gone(ngc):
    text = "FROM §A:§T@§D\nFROM §A:gone@§D\n"
    path = sample("Dockerfile", text, "sha256:" + "0" * 64)
    before = path.read_text()
    assert (run("pin", "--refresh").exit_code, path.read_text()) == (1, before)


def test_a_digest_that_two_tags_share_is_left_to_the_user(ngc):
    path = sample("Dockerfile", "ARG D=§D\nFROM §A:§T@$D\nFROM §A:25.06-py3@$D\n", digest(ngc))
    before = path.read_text()
    result = run("pin", "--refresh")
    assert (result.exit_code, "by hand" in result.stdout, path.read_text()) == (1, True, before)


def apply_and_compare(*arguments):
    """Gives the patch, once git has made the same of it as pin does."""
    patch = run("pin", "--diff", *arguments).stdout_bytes
    files = [path for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts]
    before = {path: path.read_bytes() for path in files}
    subprocess.run(["git", "apply"], input=patch, check=True)
    patched = {path: path.read_bytes() for path in files}
    for path, content in before.items():
        path.write_bytes(content)
    run("pin", *arguments)
    assert {path: path.read_bytes() for path in files} == patched != before
    return patch.decode()


KEY_BODY = "-----BEGIN PRIVATE KEY-----\n" + "canary0123456789abcdef0123456789abcdef\n" * 20


@needs_git
@pytest.mark.parametrize(
    ("text", "is_binary"),
    [
        ("a:\n  image: §A:§T\n  automountServiceAccountToken: false\n", False),
        ("a:\n  image: §A:§T\n  imagePullSecret: ngc-secret\n", False),
        ("a: 1\npassword: canary\nimage: §A:§T\nb: 1\nc: 1\n", False),
        ("a: 1\nb: 1\nimage: §A:§T\nc: 1\ntoken: canary\n", False),
        ("env:\n- name: NGC_API_KEY\n  value: canary\na: 1\nb: 1\nimage: §A:§T\nc: 1\n", False),
        ("password: |\n  canary\nimage: §A:§T\n", False),
        (f"key: '{KEY_BODY}-----END PRIVATE KEY-----'\nimage: §A:§T\n", False),
        ("a: {image: '§A:§T', automountServiceAccountToken: false}\n", False),
        ("image: §A:§T\nkey: nvidia.com/gpu\napiKey: null\n", False),
        ("auth:\n  # Why.\n  image: §A:§T\n", False),
        ("password: >2- # why\n  a\n\n  canary\nimage: §A:§T\nb: 1\n", False),
        ("password:\r\n  canary\r\nimage: §A:§T\r\nb: 1\r\n", False),
        ("image: §A:§T\nenv:\n- value: canary\n  name: NGC_API_KEY\n", False),
        ("kind: Secret\ndata:\n  a: canary\n---\ndata:\n  image: §A:§T\n", False),
        ("image: §A:§T\npassword: canary\n", True),
        ("run: docker run -e HF_TOKEN=canary §A:§T", True),
        pytest.param(
            "a: é\n" * 20000 + "run: API_KEY=canary apptainer run docker://§A:§T\n" * 9, True, id="long"
        ),
    ],
)
def test_a_patch_applies_and_shows_no_secret(ngc, text, is_binary):
    sample("a/Dockerfile", "FROM §A:§T\n")
    sample("b é/pod.yaml", text)
    sample("c/Dockerfile", "FROM §A:§T")
    patch = apply_and_compare()
    assert ("canary" in patch, "GIT binary patch" in patch) == (False, is_binary)


@needs_git
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_so_does_one_for_utf_16_in_a_folder_of_a_repository(ngc, monkeypatch, encoding, object_format):
    subprocess.run(["git", "init", "--quiet", f"--object-format={object_format}", object_format], check=True)
    sample(f"{object_format}/deep/Dockerfile", "FROM §A:§T\n")
    monkeypatch.chdir(f"{object_format}/deep")
    Path("a b.ps1").write_bytes(filled("\ufeff# 𝄞\r\ndocker run §A:§T\r\n").encode(encoding))
    assert "+FROM" in apply_and_compare()


@needs_git
@pytest.mark.parametrize("attributes", ["", "* text eol=crlf"])
def test_and_where_git_converts_line_ends(ngc, attributes):
    subprocess.run(["git", "init", "--quiet"], check=True)
    write(".gitattributes", attributes)
    sample(".env", "A=1\r\nAPPTAINER_IMAGE=docker://§A:§T\r\nNGC_API_KEY=canary\r\nIMAGE=§A:§T\r\n")
    patch = apply_and_compare()
    assert "GIT binary patch" in patch
    assert all(line.startswith("#   @sha256:") for line in patch.splitlines() if "@sha256:" in line)


@needs_git
@pytest.mark.parametrize("path", ["./real", "link", "{}/real"])
def test_however_the_file_is_named(ngc, path):
    sample("real", "FROM §A:§T\n")
    os.symlink("real", "link")
    assert apply_and_compare(path.format(os.getcwd())).startswith("--- a/real\n")
