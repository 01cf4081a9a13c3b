"""A site's mirrors, in what is rendered and in the catalog's commands."""

import json
import os
import subprocess

import pytest

import ngcflow
from ngcflow.remote.handover import Needs
from tests.catalog.conftest import NEW, OLD, ngc, pauses
from tests.catalog.fake_registry import basic
from tests.helpers import IMAGE, faults, needs_bash, render, run, write

__all__ = ["ngc", "pauses"]

HOST = "harbor.example.com"
PREFIX = f"{HOST}/ngc"
SITE = {"mirrors": {"nvcr.io": PREFIX}}
MIRRORED = IMAGE.replace("nvcr.io", PREFIX)
NIM = "nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.4"
LOGIN = basic("robot", "mirror-key")


@pytest.mark.parametrize("target", sorted(set(ngcflow.list_targets()) - {"host"}))
def test_only_the_images_name_differs_and_nvcr_io_is_not_named(target):
    site = {"kubernetes": {"project": "a"}}
    fields = {"image": NIM, "serve": True} if target in ("nim", "knative") else {"mpi": target == "mpijob"}
    direct = render(target, site, **fields)
    mirrored = render(target, site | SITE, **fields)
    assert ("nvcr.io" in mirrored.text, HOST in mirrored.text) == (False, True)
    assert mirrored.notes == direct.notes
    if "apptainer" not in mirrored.text:
        assert len(mirrored.text.splitlines()) == len(direct.text.splitlines())
    named = fields | {"image": fields.get("image", IMAGE).replace("nvcr.io", PREFIX)}
    assert render(target, site | SITE, **named).text == mirrored.text


@pytest.mark.parametrize(
    ("mirrors", "image", "pulled"),
    [
        ({"nvcr.io": f"https://{HOST.upper()}/v2/ngc/"}, IMAGE, MIRRORED),
        ({"nvcr.io": f"{HOST}:8443"}, IMAGE, IMAGE.replace("nvcr.io", f"{HOST}:8443")),
        ({"nvcr.io": f"{HOST}/nvcr.io"}, IMAGE, f"{HOST}/{IMAGE}"),
        ({"nvcr.io": PREFIX}, IMAGE.replace(".io", ".io:443"), MIRRORED),
        ({"nvcr.io": PREFIX}, "ghcr.io/a/b:1", "ghcr.io/a/b:1"),
        ({"nvcr.io": PREFIX, HOST: "other.example.com"}, MIRRORED, MIRRORED),
        ({"nvcr.io": "nvcr.io"}, IMAGE, IMAGE),
        ({"nvcr.io": "a.example.com", "nvcr.io/nvidia": f"{HOST}/n"}, IMAGE, f"{HOST}/n/pytorch:25.06-py3"),
        ({"nvcr.io/nv": PREFIX}, IMAGE, IMAGE),
        ({"nvcr.io": f"docker://{HOST}#ngc"}, IMAGE, MIRRORED),
        ({"nvcr.io/nvidia/pytorch": f"{HOST}/torch"}, IMAGE, f"{HOST}/torch:25.06-py3"),
        ({"docker.io": f"{HOST}/hub"}, "ubuntu:24.04", f"{HOST}/hub/library/ubuntu:24.04"),
    ],
)
def test_where_an_image_is_pulled_from(mirrors, image, pulled):
    assert f"image: {pulled}\n" in render("pod", {"mirrors": mirrors}, image=image).text


@pytest.mark.parametrize(
    "address",
    ["ngc", f"http://{HOST}", f"https://me:canary@{HOST}", f"{HOST}/NGC", f"{PREFIX}:1", "", [PREFIX]],
)
def test_a_bad_mirror_is_refused_without_being_repeated(address):
    (problem,) = faults("docker", {"mirrors": {"nvcr.io": address}})
    assert problem.message.startswith("mirrors.nvcr.io: ")
    assert "canary" not in str(problem)


@pytest.mark.parametrize("image", [IMAGE, MIRRORED])
def test_fit_is_that_of_the_original(image):
    (problem,) = faults("docker", SITE | {"gpu": "V100"}, image=image)
    assert "does not run on this site" in problem.message


def test_a_word_in_the_mirrors_path_makes_no_nim():
    site = {"mirrors": {"nvcr.io": f"{HOST}/nim"}}
    text = render("docker", site, image=f"{HOST}/nim/nvidia/vllm:25.10-py3", serve=True).text
    assert "NGC_API_KEY" not in text


@needs_bash
@pytest.mark.parametrize(
    ("user", "password", "offered"),
    [("$oauthtoken", "canary", ""), ("", "canary", ""), ("me", "nvapi-canary", ""), ("robot", "own", "own")],
)
@pytest.mark.parametrize("start", ["APPTAINER_", "SINGULARITY_", ""])
def test_a_script_keeps_ngcs_key_from_a_mirror(start, user, password, offered):
    assert offered_by_apptainer(render("apptainer", SITE, gpus=0), start, user, password) == offered


@needs_bash
@pytest.mark.parametrize(("image", "offered"), [(IMAGE, "canary"), ("registry.example/team/a:1.0", "")])
def test_a_script_offers_ngcs_key_to_ngc_alone(image, offered):
    artifact = render("apptainer", image=image, gpus=0)
    assert offered_by_apptainer(artifact, "APPTAINER_", "$oauthtoken", "canary") == offered


def offered_by_apptainer(artifact, start, user, password):
    variable = f"{start}DOCKER_PASSWORD"
    stub = f'#!/bin/bash\n[[ $* != *docker://* ]] || {{ printf %s "${variable}" >offered; exit 1; }}'
    write("bin/apptainer", stub).chmod(0o755)
    env = {
        "PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}",
        f"{start}DOCKER_USERNAME": user,
        variable: password,
    }
    script = write("job.sh", artifact.text)
    subprocess.run(["bash", script], env=os.environ | env, capture_output=True, timeout=120)
    return script.with_name("offered").read_text()


@pytest.fixture
def harbor(ngc, monkeypatch):
    """Afterwards, no other host has been asked, and no other login offered."""
    ngc.realm, ngc.cdn, ngc.login = f"https://{HOST}/service/token", f"https://{HOST}", LOGIN
    ngc.private.add("ngc/nvidia/pytorch")
    ngc.add("ngc/nvidia/pytorch", "25.06-py3", NEW)
    ngc.add("ngc/nvidia/pytorch", "23.10-py3", OLD)
    write("home/.docker/config.json", json.dumps({"auths": {HOST: {"auth": LOGIN.split()[1]}}}))
    write("site.yaml", json.dumps(SITE))
    monkeypatch.setenv("NGCFLOW_SITE", "./site.yaml")
    monkeypatch.setenv("NGC_API_KEY", "nvapi-canary")
    yield ngc
    assert {request.host for request in ngc.requests} == {HOST}
    assert basic("$oauthtoken", "nvapi-canary") not in {request.authorization for request in ngc.requests}


@pytest.mark.parametrize("name", ["nvcr.io/nvidia/pytorch", f"{PREFIX}/nvidia/pytorch"])
def test_the_catalog_asks_the_mirror_and_answers_in_the_name_that_was_given(harbor, name):
    assert run("tags", name).stdout == "25.06-py3\n23.10-py3\n"
    assert run("resolve", name, "--gpu", "V100").stdout == f"{name}:23.10-py3\n"
    digest = harbor.tags["ngc/nvidia/pytorch"]["25.06-py3"]
    assert ngcflow.inspect_image(f"{name}:25.06-py3", site=SITE).digest == digest
    assert ngcflow.list_tags(name, site=SITE, offline=True).source == "cache"


def test_a_mirror_that_refuses_names_its_own_login(harbor):
    os.unlink("home/.docker/config.json")
    result = run("tags", "pytorch")
    assert (result.exit_code, f"docker login {HOST}" in result.stderr) == (3, True)


def test_search_lists_the_mirrors_project(harbor):
    def answer(request):
        if "last" in request.query:
            return 200, {}, b'{"repositories": ["ngc/nvidia/torch-two", "ngc/nvidia/nemo"]}'
        link = {"Link": '<https://elsewhere.test/v2/_catalog?last=x>; rel="next"'}
        return 200, link, b'{"repositories": ["ngc2/pytorch", "ngc/nvidia/pytorch", 1]}'

    harbor.overrides.append(answer)
    assert run("search", "Torch").stdout.split()[1:] == ["nvcr.io/nvidia/pytorch", "nvcr.io/nvidia/torch-two"]

    harbor.overrides[0] = lambda request: (403, {}, b"")
    refused = run("search", "torch", "--refresh")
    assert (refused.stdout.split()[1:], "built-in snapshot" in refused.stderr) == (
        ["nvcr.io/nvidia/pytorch"],
        True,
    )
    assert run("search", "llama", "--refresh").exit_code == 3


def test_ssh_hands_over_the_mirrors_login_and_ngcs_only_for_a_nim(harbor):
    run("tags", "pytorch")
    for fields, hosts in (({"image": IMAGE}, {HOST}), ({"image": NIM, "serve": True}, {HOST, "nvcr.io"})):
        needs = Needs(ngcflow.load_site(SITE).mirrors)
        needs.add_workload(ngcflow.load_workload(fields))
        assert set(needs.handover().logins) == hosts
