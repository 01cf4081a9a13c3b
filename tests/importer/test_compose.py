import json
import shutil
import subprocess

import pytest

import ngcflow
from tests.helpers import IMAGE
from tests.importer.helpers import all_output, fields, from_files, imported, notes, objects_by_kind, refusal
from tests.test_compose_variables import DOTENV, TEMPLATES

NIM = "nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.4"
KEY = "q8Zr2LmX9vTb4Nc7Kd1WpY6s"


def service(settings, top=""):
    return f"name: p\nservices:\n  a: {{image: IMG, {settings}}}\n{top}"


def options(*flags):
    return {"docker": {"options": list(flags)}}


def test_a_nim_is_a_service_on_docker_and_on_kubernetes():
    result = from_files(
        {
            "compose.yaml": f"""
            services:
              llm:
                image: {NIM}
                ports: ["8000:8000"]
                volumes: [./cache:/opt/nim/.cache]
                environment: [NGC_API_KEY]
                deploy:
                  resources:
                    reservations: {{devices: [{{driver: nvidia, count: 1, capabilities: [gpu]}}]}}
            """
        }
    )
    assert result.fields == {
        "name": "llm",
        "image": NIM,
        "user": "image",
        "gpus": 1,
        "ports": [8000],
        "secrets": ["NGC_API_KEY"],
        "serve": {"cache": "./cache"},
    }
    assert "/opt/nim/.cache" in ngcflow.render_workload("w.yaml", {"runtime": "docker"}).text
    assert objects_by_kind("w.yaml").keys() >= {"Deployment", "Service"}


@pytest.mark.parametrize(
    ("settings", "expected", "note"),
    [
        ('command: a \'b c\' "d\\"" $$X', {"command": ["a", "b c", 'd"', "$X"], "gpus": 0}, ""),
        ("command: a 2>log && b", {"command": ["a"]}, "Compose ends command at >"),
        (
            "entrypoint: a -x, command: [b, 25.10]",
            {"command": ["a", "-x", "b", "25.10"], "entrypoint": False},
            "",
        ),
        ("command: [python, '$X']", {"command": 'python "${X}"', "pass_env": ["X"]}, "on Kubernetes"),
        (
            "environment: {A: 010, B: '${B:-2}', C: }",
            {"env": {"A": "010", "B": "2"}, "pass_env": ["C"]},
            "default",
        ),
        ("environment: ['HF_TOKEN=${HF_TOKEN:-}']", {"secrets": ["HF_TOKEN"], "env": None}, ""),
        ("environment: {A: False, a.b: 1}", {"env": {"A": "false"}, **options("--env=a.b=1")}, "only Docker"),
        ("user: '$$(id -u)'", {"user": None, "docker": None}, ""),
        ("gpus: all", {"gpus": "all"}, "--gpus N"),
        ("runtime: nvidia, environment: [NVIDIA_VISIBLE_DEVICES=1]", {"gpus": "device=1"}, "--gpus 1"),
        ("gpus: [{device_ids: [0, 2]}]", {"gpus": "device=0,2"}, ""),
        ("devices: [nvidia.com/gpu=all, /dev/a]", {"gpus": "all", **options("--device=/dev/a")}, ""),
        ("shm_size: 2gb, deploy: {resources: {limits: {cpus: 4, memory: 8G}}}", {"shm": "2G", "cpus": 4}, ""),
        ("ulimits: {memlock: {soft: -1, hard: -1}, nofile: 9}", options("--ulimit=nofile=9"), ""),
        ("user: '${UID}:${GID}', working_dir: /w", {"user": None, "workdir": "/w"}, ""),
        ("volumes: ['~/a:/a:ro', '${D}:/d', '${PWD}:/w']", {"mounts": ["~/a:/a:ro", "${D}:/d", ".:/w"]}, ""),
        ("volumes: [{type: bind, source: b, target: /b, read_only: true}]", {"mounts": ["./b:/b:ro"]}, ""),
        ("volumes: ['v:/v']", options("--volume=p_v:/v"), "named volume"),
        ("ports: [81-82:91-92, {target: 5, host_ip: '::1'}]", {"ports": ["81:91", "82:92", "[::1]:5:5"]}, ""),
        ("ports: ['53:53/udp']", {**options("--publish=53:53/udp"), "serve": None}, ""),
        ("ports: [80], network_mode: host", {"ports": None, **options("--network=host")}, "publishes none"),
        ("ports: [80], deploy: {replicas: 2}", {"serve": {"replicas": 2}}, "taken for a server"),
        ("ports: [6006], command: python train.py", {"serve": None}, ""),
        ("depends_on: [db], novel: 1, deploy: {placement: x}", {}, "novel, deploy.placement"),
        ("depends_on: [db]", {}, "one container: depends_on"),
        ("healthcheck: {test: [CMD, ok, a b]}", options("--health-cmd=ok 'a b'"), ""),
        (
            "expose: [1, 9], healthcheck: {test: 'curl localhost:9/up', start_period: 1h, retries: 2}",
            {"serve": {"port": 9, "health": "/up", "startup": "1h1m"}, "docker": None},
            "its own intervals",
        ),
    ],
)
def test_settings(settings, expected, note):
    result = imported(service(settings))
    assert {name: result.fields.get(name) for name in expected} == expected
    assert note in all_output(result)
    assert "does not render" not in all_output(result)


def test_declared_volumes_and_secrets():
    top = (
        "volumes: {v: {driver_opts: {o: bind, device: /v}}}\nsecrets: {k: {file: k.txt}, e: {environment: E}}"
    )
    text = service("volumes: ['v:/in'], secrets: [k, e]", top)
    assert fields(text)["mounts"] == ["./k.txt:/run/secrets/k:ro", "/v:/in"]
    assert "secrets.e" in notes(text)


def test_the_service_with_a_gpu_is_the_default_and_any_can_be_chosen():
    text = "services:\n  db:\n    image: redis:7\n  gpu:\n    image: IMG\n    runtime: nvidia\n"
    assert fields(text)["name"] == "gpu"
    assert "the others are: db (line 2)" in notes(text)
    assert fields(text, service="db")["name"] == "db"
    assert fields(text, line=3)["name"] == "db"
    assert "There are: db (line 2), gpu (line 4)" in refusal(text, service="web")


def test_the_files_beside_it_are_read_and_paths_start_there():
    result = from_files(
        {
            "app/compose.yaml": """
            services:
              a:
                extends: {file: base/b.yaml, service: b}
                env_file: [a.env, {path: none.env, required: false}]
                environment: [OWN=2, FROM_DOTENV]
                volumes: [./data:/data]
            """,
            "app/base/b.yaml": """
            services:
              b: {image: "${IMAGE}", environment: {OWN: 1, BASE: 1}, volumes: [./m:/m, ./old:/data]}
            """,
            "app/.env": "IMAGE=IMG\r\nFROM_DOTENV=3\r\nUNUSED=${X:-4}\r\n",
            "app/a.env": "OWN=0\nFILE=${FROM_DOTENV}5\n",
            "app/compose.override.yaml": "",
        }
    )
    assert result.fields["image"] == IMAGE
    assert result.fields["env"] == {"OWN": "2", "BASE": "1", "FROM_DOTENV": "3", "FILE": "35"}
    assert result.fields["mounts"] == ["./app/base/m:/m", "./app/data:/data"]
    for note in ("come from .env: FROM_DOTENV, IMAGE.", "none.env", "compose.override.yaml is not read"):
        assert note in all_output(result)
    assert (
        ngcflow.import_workload("app/compose.yaml", relative_to="app").fields["mounts"][1] == "./data:/data"
    )


@pytest.mark.parametrize(
    "settings",
    [
        "environment: {API_KEY: KEY_}",
        "environment: ['A=${HF_TOKEN:-KEY_}']",
        "environment: ['A=${LICENCE}'], command: [python, '${LICENCE}']",
        "environment: ['DB=postgres://u:${LICENCE}@h/d'], hostname: '${LICENCE}'",
        "env_file: .env",
        "command: serve --api-key KEY_",
        "command: a && login -p KEY_",
        "healthcheck: {test: 'curl -H \"Authorization: Bearer KEY_\" https://h/'}",
        "labels: {a: KEY_}, build: {args: {T: KEY_}}, logging: {options: {t: KEY_}}",
    ],
)
def test_no_secret_is_shown(settings):
    result = from_files(
        {"c.yaml": service(settings.replace("KEY_", KEY)), ".env": f"LICENCE={KEY}\n{KEY} !\n{KEY}"}
    )
    assert KEY not in all_output(result)


@pytest.mark.parametrize(
    "settings",
    [
        "env_file: .env",
        "environment: [WORD]",
        "environment: ['A=${WORD}', 'B=db:${WORD}', 'C=${BOTH}', 'D=${HOOK_URL}']",
        "command: [python, a.py, '${WORD}']",
        "command: '--word ${WORD}'",
        "healthcheck: {test: 'check ${WORD}'}",
    ],
)
def test_a_value_that_may_be_a_secret_stays_in_its_file(settings):
    dotenv = "WORD=opensesame\nBOTH=a-${WORD}\nHOOK_URL=https://h/opensesame\nDB_HOST=u:opensesame@h"
    assert "opensesame" not in all_output(from_files({"c.yaml": service(settings), ".env": dotenv}))


def test_settings_are_copied_and_the_rest_is_named():
    copied = {"MODEL_ID": "a/b", "LOG_LEVEL": "debug", "N": "8192", "LLM": "http://llm:8000/v1", "D": "/data"}
    lines = [f"{name}={value}" for name, value in copied.items()]
    lines += ["OURS=example.org/team", "FULL=${OURS}/app:1", "WORD=opensesame", "PIN=4711"]
    result = from_files(
        {"c.yaml": "services: {a: {image: '${FULL}', env_file: .env}}", ".env": "\n".join(lines)}
    )
    assert result.fields["image"] == "example.org/team/app:1"
    assert result.fields["env"] == copied
    assert result.fields["secrets"] == ["OURS", "FULL", "WORD", "PIN"]
    assert "an env_file: OURS, FULL, WORD, PIN." in all_output(result)
    assert "value is dropped" not in all_output(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (service("extends: a"), "circle"),
        (service("extends: {file: b.yaml, service: b}"), "docker compose config"),
        (service("command: '${A'"), "command has a ${"),
        (service('command: "a \'b"'), "a quote"),
        (service("environment: {A: [1]}"), "environment.A is not one value"),
        (service("deploy: 3"), "deploy is not a mapping"),
        ("services:\n  a: {ports: [1]}", "has no image"),
        ("services:\n  a:\n    image: IMG\n   x: [", ":4: not valid YAML"),
    ],
)
def test_faults(text, message):
    assert message in refusal(text)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs Compose 2")
def test_compose_reads_the_same(tmp_path):
    entries = [text.replace("V", f"NUM_V{at}") for at, text in enumerate(DOTENV)]
    settings = {
        "image": IMAGE,
        "command": """a 'b \\c' "d\\"\\e" f\\ g '' $$(h i) `j k` #l 2>&1 m""",
        "env_file": ".env",
        "environment": {f"T{at}": template for at, template in enumerate(TEMPLATES)},
    }
    files = {
        "c.json": json.dumps({"services": {"a": settings}}),
        ".env": "\n".join(["A=a", "EMPTY=", *entries]),
    }
    workload = from_files(files).fields
    command = [shutil.which("docker-compose"), "-p", "p", "-f", "c.json", "config", "--format", "json"]
    printed = subprocess.check_output(command, env={"HOME": str(tmp_path)}, text=True, timeout=60)
    real = json.loads(printed.replace("$$", "$"))["services"]["a"]
    assert (workload["command"], workload["env"]) == (real["command"], real["environment"])
