"""The registry client against a real registry server, with crane as the judge."""

import base64
import json
import subprocess
import uuid

import pytest

import ngcflow
from tests.helpers import run, write

OPEN, GUARDED = "127.0.0.1:5000", "127.0.0.1:5001"
LOGIN = {"auths": {GUARDED: {"auth": base64.b64encode(b"$oauthtoken:test-key").decode()}}}


def crane(*arguments):
    return subprocess.run(["crane", *arguments], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def login(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    return write("docker/config.json", json.dumps(LOGIN))


@pytest.mark.parametrize("registry", [OPEN, GUARDED])
@pytest.mark.parametrize("media", ["--docker-empty-base=true", "--docker-empty-base=false"])
def test_digests_equal_cranes(login, registry, media):
    name = f"{registry}/public/{uuid.uuid4().hex}"
    for tag, arch, cuda in (
        ("1.9", "amd64", "12.2.2"),
        ("1.9-arm", "arm64", "12.2.1"),
        ("1.10", "amd64", "13.0.1"),
    ):
        changes = ["--set-platform", f"linux/{arch}", "--env", f"CUDA_VERSION={cuda}"]
        crane("mutate", f"{OPEN}/test/base:1", *changes, "-t", f"{name}:{tag}")
    crane("index", "append", media, "-m", f"{name}:1.9", "-m", f"{name}:1.9-arm", "-t", f"{name}:1.9")
    login.unlink()

    assert {tag.name for tag in ngcflow.list_tags(name).tags} == set(crane("ls", name).split())
    for tag in ("1.9", "1.10"):
        assert ngcflow.inspect_image(f"{name}:{tag}").digest == crane("digest", f"{name}:{tag}")
    arm = ngcflow.inspect_image(f"{name}:1.9", arch="arm64")
    layers = json.loads(crane("manifest", "--platform", "linux/arm64", f"{name}:1.9"))["layers"]
    assert (arm.cuda, arm.platforms) == ("12.2.1", ("linux/amd64", "linux/arm64"))
    assert arm.size == sum(layer["size"] for layer in layers)
    pinned = run("resolve", name, "--gpu", "V100", "--driver", "535.161.08", "--digest").stdout
    assert pinned == f"{name}:1.9@{crane('digest', f'{name}:1.9')}\n"
    assert "The nearest are: 1.10" in run("inspect", f"{name}:1.11").stderr


def test_a_private_repository_needs_the_login(login):
    image = f"{GUARDED}/private/{uuid.uuid4().hex}:1"
    crane("copy", f"{OPEN}/test/base:1", image)
    assert ngcflow.inspect_image(image).digest == crane("digest", image)
    login.unlink()
    result = run("inspect", image, "--refresh")
    assert (result.exit_code, f"docker login {GUARDED}" in result.stderr) == (3, True)
