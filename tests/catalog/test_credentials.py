import json
from pathlib import Path

import pytest

import ngcflow
from tests.catalog.fake_registry import basic
from tests.helpers import needs_bash, run, write

KEY = "nvapi-canary"
AUTHS = json.dumps({"auths": {"nvcr.io": {"auth": basic("$oauthtoken", KEY).split()[1]}}})
ENROOT = "home/.config/enroot/.credentials"


@pytest.fixture
def private(ngc, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    ngc.private.add("team/app")
    return ngc


@pytest.mark.parametrize(
    ("env", "files"),
    [
        ({"NGC_API_KEY": f"{KEY}\n"}, {}),
        ({"NGC_CLI_API_KEY": KEY, "NGC_API_KEY": "other"}, {}),
        (
            {},
            {"home/.ngc/config": f";WARNING - machine generated\n[CURRENT]\napikey = {KEY}\norg = no-org\n"},
        ),
        ({"NGC_CLI_HOME": "elsewhere"}, {"elsewhere/.ngc/config": f"[DEFAULT]\napikey = {KEY}\n"}),
        ({}, {"home/.ngc/config": "[CURRENT]\napikey = no-apikey\n", "home/.docker/config.json": AUTHS}),
        ({"DOCKER_CONFIG": "docker"}, {"docker/config.json": AUTHS.replace("nvcr.io", "nvcr.io/nvaie")}),
        ({"XDG_RUNTIME_DIR": "run"}, {"run/containers/auth.json": AUTHS}),
        (
            {},
            {ENROOT: f"machine b login a password b\nmachine nvcr.io login $oauthtoken password {KEY}"},
        ),
        ({"MY_KEY": KEY}, {ENROOT: "machine nvcr.io login $oauthtoken password ${MY_KEY}\n"}),
        ({"APPTAINER_DOCKER_USERNAME": "$oauthtoken", "APPTAINER_DOCKER_PASSWORD": KEY}, {}),
        (
            {},
            {
                "home/.ngc/config": "damaged",
                "home/.docker/config.json": "{",
                "home/.apptainer/docker-config.json": AUTHS,
            },
        ),
    ],
)
def test_a_key_is_found_where_users_keep_it_and_is_never_kept_or_shown(private, monkeypatch, env, files):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    for name, text in files.items():
        write(name, text)
    result = run("inspect", "team/app:25.06-py3", "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    kept = "".join(path.read_text() for path in Path("cache").rglob("*.json"))
    assert "12.9.1" in kept
    assert [secret for secret in (KEY, private.login[6:], "token-") if secret in kept + result.stdout] == []
    assert {request[:2] for request in private.requests if request.authorization == private.login} == {
        ("nvcr.io", "/proxy_auth")
    }


@needs_bash
def test_dockers_helpers(private, monkeypatch, tmp_path):
    reply = json.dumps({"Username": "$oauthtoken", "Secret": KEY})
    script = f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get nvcr.io' ] && echo '{reply}'"
    write("bin/docker-credential-vault", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    write(
        "home/.docker/config.json", json.dumps({"credsStore": "absent", "credHelpers": {"nvcr.io": "vault"}})
    )
    assert len(ngcflow.list_tags("team/app").tags) == 2


def test_a_command_in_enroots_file_is_never_run(private):
    write(ENROOT, "machine nvcr.io login $oauthtoken password $(touch ran)\n")
    assert (run("tags", "team/app").exit_code, Path("ran").exists()) == (3, False)


def test_a_stale_key_does_not_block_a_public_image(ngc, monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", "nvapi-expired")
    result = run("resolve", "team/app")
    assert (result.stdout, "refused the login in NGC_API_KEY" in result.stderr) == (
        "nvcr.io/team/app:25.06-py3\n",
        True,
    )


def sent(registry):
    return {(request.host, request.authorization) for request in registry.requests if "Basic" in str(request)}


@pytest.mark.parametrize(
    "realm", ["https://other.test/token", "https://nvcr.io.other.test/t", "https://nvcr.io@other.test/t"]
)
def test_the_ngc_key_goes_to_no_other_realm(ngc, monkeypatch, realm):
    monkeypatch.setenv("NGC_API_KEY", KEY)
    write("home/.docker/config.json", AUTHS)
    ngc.realm = realm
    assert (run("tags", "team/app").exit_code, sent(ngc)) == (0, set())


@pytest.mark.parametrize("realm", ["http://nvcr.io/proxy_auth", "http://127.0.0.1/token"])
def test_a_plain_http_realm_is_not_asked(ngc, realm):
    ngc.realm = realm
    assert (run("tags", "team/app").exit_code, len(ngc.requests)) == (3, 1)


def test_a_mirror_and_another_registry_get_only_their_own_login(ngc, monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", KEY)
    monkeypatch.setenv("NGCFLOW_REGISTRY_URL", "https://mirror.test/")
    write("home/.netrc", "default login leaked password leaked\n").chmod(0o600)
    ngc.realm = "https://login.mirror.test/token"
    assert run("resolve", "team/app").stdout == "nvcr.io/team/app:25.06-py3\n"
    assert (run("tags", "other.test/team/app").exit_code, sent(ngc)) == (0, set())
    assert "nvcr.io" not in {request.host for request in ngc.requests}

    ngc.login = basic("me", "mine")
    write(
        "home/.docker/config.json",
        json.dumps({"auths": {"mirror.test": {"username": "me", "password": "mine"}}}),
    )
    assert run("inspect", "team/app:25.06-py3", "--refresh").exit_code == 0
    assert sent(ngc) == {("login.mirror.test", ngc.login)}


@pytest.mark.parametrize("url", ["http://mirror.test", "https://me:canary@mirror.test", "ftp://x"])
def test_a_mirror_must_be_plain_https(ngc, monkeypatch, url):
    monkeypatch.setenv("NGCFLOW_REGISTRY_URL", url)
    result = run("tags", "team/app")
    assert (result.exit_code, ngc.requests, "canary" in result.stderr) == (2, [], False)


def test_a_redirect_of_the_login_carries_nothing(ngc, monkeypatch):
    monkeypatch.setenv("NGC_API_KEY", KEY)
    ngc.overrides.append(
        lambda r: r.path == "/proxy_auth" and (307, {"Location": "https://other.test/t"}, b"")
    )
    ngc.overrides.append(lambda r: r.host == "other.test" and (404, {}, b""))
    run("tags", "team/app")
    assert ngc.requests[2] == ("other.test", "/t", {}, None)


def test_an_identity_token_is_exchanged(ngc):
    write("home/.docker/config.json", json.dumps({"auths": {"other.test": {"identitytoken": "refresh"}}}))
    ngc.realm, ngc.tokens["granted"] = "https://other.test/token", "team/app"
    ngc.overrides.append(
        lambda request: request.path == "/token" and (200, {}, b'{"access_token": "granted"}')
    )
    assert run("tags", "other.test/team/app").exit_code == 0
    assert "grant_type=refresh_token&refresh_token=refresh" in ngc.calls[1].request.body
