"""What is a secret to one command is one to all."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

import ngcflow
from tests.helpers import IMAGE, faults, needs_bash, objects, render, run, write
from tests.made_up_secrets import BODY, KEYS, private_key, shows_a_secret

WORDS = {
    **KEYS,
    "option": f"--hf-token {BODY}",
    "variable": f"DB_PASS={BODY}",
    "url": f"postgres://me:{BODY}@db/x",
    "url with an at": f"https://me:a@{BODY}@example.org/x",
    "url with a token": f"https://{BODY}@example.org/x",
    "signature": f"'https://example.org/x?v=1&sig={BODY}'",
    "curl": f"curl -u me:{BODY} x",
}
PROGRAM = 'for n in 1 2 3 4; do echo "global_step: $n images_per_sec: 100.0"; done'
each_secret = pytest.mark.parametrize("words", WORDS.values(), ids=WORDS)


@each_secret
def test_no_command_prints_it(words):
    write("job.log", f"RuntimeError: CUDA out of memory with {words}\n")
    write("a.sh", f'docker run nvcr.io/team/app:latest bash -c "use {words}"\n')
    for arguments, kept in [
        (["explain", "job.log"], "out of memory with"),
        (["explain", "job.log", "--json"], "out of memory with"),
        (["check", "a.sh"], "| docker run"),
        (["import", "a.sh"], "secrets: ["),
    ]:
        output = run(*arguments).output
        assert kept in output
        assert not shows_a_secret(output)


@pytest.mark.parametrize(
    "text",
    [
        f"Command '['train', '--api-key', '{BODY}']' failed",
        f"url=x%3D{KEYS['docker']}",
        f"b'first\\n{KEYS['github']}'",
        json.dumps({"pem": private_key()}),
        json.dumps({"clientSecret": BODY}),
        f'password="{BODY}',
    ],
    ids=range(6),
)
def test_explain_hides_it_as_programs_print_it(text):
    output = run("explain", "-", input=f"RuntimeError: {text}\n").output
    assert "***" in output
    assert not shows_a_secret(output)


def test_explain_shows_no_key_that_a_cut_has_parted_from_its_prefix():
    rest = " y" * 980
    line = "x " * 500 + "hf" + "_" + "a1" * 20 + BODY + rest
    output = run("explain", "-", input=line + "\n").output
    assert "y y y" in output
    assert not shows_a_secret(output)


@each_secret
def test_a_value_of_env_is_noted(words):
    assert "looks like a secret" in str(render(env={"ANY": words}).notes)


def bench(*flags, **fields):
    write("w.yaml", yaml.safe_dump({"image": IMAGE, **fields}))
    return run("bench", "run", "w.yaml", "--target", "host", *flags)


@needs_bash
@pytest.mark.parametrize("as_list", [False, True])
def test_a_benchmark_keeps_none(as_list):
    words = " ".join(WORDS.values())
    command = f": {words} --lr 3\n{PROGRAM}"
    if as_list:
        command = ["bash", "-c", PROGRAM, *words.split(), "--password", f"a {BODY}", "--lr", "3"]
    env = {f"V{number}": value for number, value in enumerate(WORDS.values())}
    result = bench("--json", "--sweep", f"DB={WORDS['url']}", command=command, env={**env, "DB_PW": BODY})
    page = ngcflow.report_results("w.bench.json", "html")
    assert result.exit_code == 0
    assert "--lr 3" in page
    assert not shows_a_secret(result.output + page + Path("w.bench.json").read_text())


@needs_bash
def test_a_result_that_holds_secrets_compares_resumes_and_is_reported_without_them():
    env = {"DB": WORDS["url"], "EOS_TOKEN": "end", "HF_TOKEN": BODY}
    fields = {"command": f": {KEYS['docker']}\necho >>ran\n{PROGRAM}", "env": env}
    bench("--repeats", "2", **fields)
    stored = json.loads(Path("w.bench.json").read_text())
    point = stored["points"][0]
    point["env"] = {**env, "EOS_TOKEN": "(hidden)", "HF_TOKEN": "(hidden)"}
    point["command"][-1] = point["command"][-1].replace("dckr_***", KEYS["docker"])
    assert shows_a_secret(point["command"][-1])
    write("old.json", json.dumps(stored))
    assert ngcflow.compare_results("old.json", "w.bench.json").verdict == "same"
    assert not shows_a_secret(ngcflow.report_results("old.json", "html"))

    point["runs"][1] = {}
    write("w.bench.json", json.dumps(stored))
    assert "1 of 2 runs are done" in bench("--repeats", "2", **fields).stderr
    assert Path("ran").read_text() == "\n" * 3
    assert not shows_a_secret(Path("w.bench.json").read_text())


@needs_bash
@pytest.mark.parametrize(("name", "values"), [("METRIC_KEY", ["loss", "accuracy"]), ("PASS", ["2", "3"])])
def test_a_setting_that_sounds_like_a_secret_is_still_compared(name, values):
    for value in values:
        bench("-o", f"{value}.json", command=PROGRAM, env={name: value})
    comparison = ngcflow.compare_results(*(f"{value}.json" for value in values))
    assert comparison.points[0].reason == f"env.{name} has changed"


@pytest.mark.parametrize("sweep", [f"TOKEN={BODY}", f"ANY={KEYS['ngc']}1,{KEYS['ngc']}2"], ids=range(2))
def test_secrets_are_not_swept(sweep):
    result = bench("--sweep", sweep, command="true")
    assert (result.exit_code, shows_a_secret(result.output)) == (2, False)


@pytest.fixture
def umask():
    earlier = os.umask(0o022)
    yield os.umask
    os.umask(earlier)


def carried():
    volumes = objects(code="src")["Job"]["spec"]["template"]["spec"]["volumes"]
    (code,) = [volume["configMap"] for volume in volumes if "configMap" in volume]
    return {item["path"] for item in code["items"]}


@pytest.mark.parametrize("mask", [0o022, 0o077])
def test_keys_stay_out_of_a_config_map(umask, mask):
    umask(mask)
    harmless = {
        "train.py": f"HEADER = '{private_key().splitlines()[0]}'\nhf_gpt2ConfigFast = 1",
        "README.md": "Set " + "nvapi" + "-" + "x" * 30,
        "token.py": "",
        "tokenizer.json": "{}",
        "db.py": "URLS = 'postgres://me:mypassword123@db', f'https://me:{token_of_user1}@host'",
    }
    secret = {
        "id_ed25519": private_key(),
        "tls/server.pem": private_key("RSA "),
        "account.json": json.dumps({"a": private_key("")}),
        "notes.txt": KEYS["hugging face"],
        "client.p12": "x",
        "requirements.txt": "--extra-index-url https://me:" + "a1B2c3D4" * 3 + "@example.com/simple",
    }
    for name, text in {**harmless, **secret}.items():
        write(f"src/{name}", text)
    write("src/credentials.json", "{}").chmod(0o600)
    assert carried() == set(harmless)
    assert str(render("k8s", code="src").notes).count("is left out") == len(secret) + 1


def test_a_file_in_plain_view_that_is_made_for_logins_is_searched_for_passwords(umask):
    harmless = {
        "tokens.txt": "pass 1\npassword 2\n",
        "tokenizer.json": '{"password": "x1"}',
        "secrets/README.md": "Put them here.",
        "secrets/loading.py": "password = read()",
        "prod.tfvars": 'region = "eu"',
        "prod.env": "LR=3",
        "keys.json": "[]",
    }
    secret = {
        "token.txt": "hunter2\n",
        "secrets/db": "hunter2",
        "secrets.yaml": "db:\n  password: hunter2\n",
        "conf/credentials-prod.json": '{"client_secret": "hunter2"}',
        "lab.kubeconfig": "users:\n- user:\n    token: 0a1b2c.3d4e5f6a7b8c9d0e\n",
        "_netrc": "machine example.com login me password hunter2\n",
        "terraform.tfstate": '{"admin_password": "hunter2"}',
        "rclone.conf": "[s3]\nsecret_access_key = hunter2\n",
    }
    for name, text in {**harmless, **secret}.items():
        write(f"src/{name}", text)
    assert carried() == set(harmless)


def test_a_private_mode_counts_only_where_it_was_chosen(umask):
    write("src/train.py", "").chmod(0o600)
    write("src/db.ini", "").chmod(0o600)
    assert carried() == {"train.py", "db.ini"}
    Path("src/train.py").chmod(0o644)
    os.symlink("db.ini", "src/link.ini")
    assert carried() == {"train.py"}
    umask(0o077)
    shutil.copy("src/train.py", "src/unpacked.py")
    write("src/new.py", "")
    assert carried() >= {"train.py", "unpacked.py", "new.py"}


def test_a_program_that_holds_a_key_is_refused():
    write("src/train.py", f"login('{KEYS['hugging face']}')")
    (problem,) = faults("k8s", code="src")
    assert "train.py holds a key" in problem.message
    assert not shows_a_secret(str(problem))
