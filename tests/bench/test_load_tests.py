"""Services on the target host, where the server is Python's own and AIPerf is a stand-in."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import ngcflow
from ngcflow.jobs import guard
from tests.bench.logs import sample
from tests.helpers import IMAGE, ROOT, needs_bash, run, write

pytestmark = needs_bash
SERVER = """
echo "$MODEL" >>starts; [[ $MODEL != broken ]] || { echo "RuntimeError: CUDA out of memory."; exit 3; }
mkdir -p v1; echo "{\\"data\\": [{\\"id\\": \\"$MODEL\\"}]}" >v1/models
exec python3 -m http.server --bind 127.0.0.1 "$PORT_NUMBER"
"""
COMMAND = ["bench", "run", "w.yaml", "--target", "host"]


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    os.mkdir("bin")
    os.symlink(ROOT / "tests/lab/standins/aiperf.py", "bin/aiperf")
    folders = [os.path.abspath("bin"), os.path.dirname(sys.executable), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))


def service(model="tiny", **fields):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = {"MODEL": model, "PORT_NUMBER": port}
    own = {"image": IMAGE, "command": SERVER, "gpus": 0, "env": env, "serve": {"port": port, "health": "/"}}
    write("w.yaml", yaml.safe_dump({**own, **fields}))


def active_jobs():
    return [job for job in ngcflow.list_jobs() if job.state in ("pending", "running")]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_each_server_starts_once_and_one_that_fails_loses_only_its_own_runs():
    service(output="out")
    result = run(*COMMAND, "--sweep", "concurrency=1,16", "--sweep", "MODEL=broken,tiny", "--json")
    assert result.exit_code == 1
    assert Path("starts").read_text().split() == ["broken", "tiny"]
    assert active_jobs() == []
    assert "the server exited with 3 before it was healthy" in result.stderr
    assert "[cuda-oom]" in result.stderr

    points = json.loads(result.stdout)["points"]
    assert points[3]["settings"] == {"concurrency": "16", "env.MODEL": "tiny"}
    assert [point["figures"]["steady"] for point in points] == [None, 100, None, 1600]
    assert points[3]["figures"]["latency_ms"]["request_p99"] == 2032
    asked = [json.loads(path.read_text())["input_config"] for path in Path("out").glob("aiperf-*/*.json")]
    assert {(one["model"], one["request_count"]) for one in asked} == {("tiny", "100"), ("tiny", "160")}
    # The same prompts would be answered from the server's prefix cache.
    assert len({one["random_seed"] for one in asked}) == 2

    facts = points[3]["runs"][0]["measurement"]["facts"]
    assert [facts[name] for name in ("model", "concurrency", "endpoint")] == ["tiny", 16, "chat"]

    page = ngcflow.report_results("w.bench.json", "html")
    assert "Throughput against p99 latency" in page


def test_failed_requests_give_no_figure():
    service("flaky")
    result = run(*COMMAND)
    assert result.exit_code == 1
    assert "10 of 100 requests failed" in result.stderr
    assert "a request failed with: busy" in result.stderr
    assert active_jobs() == []


def interrupt_a_load(number):
    service("slow")
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-m", "ngcflow", *COMMAND], env=env) as process:
        try:
            until(lambda: "Starting AIPerf" in run("logs", "w-load").stdout)
        finally:
            process.send_signal(number)


def test_an_interrupted_command_removes_its_server_before_it_ends():
    interrupt_a_load(signal.SIGTERM)
    assert [job.state for job in ngcflow.list_jobs()] == ["cancelled", "cancelled"]


def test_a_killed_command_leaves_no_server_and_is_resumed():
    interrupt_a_load(signal.SIGKILL)
    until(lambda: not active_jobs())
    write("go", "")
    assert "Resuming" in run(*COMMAND).stderr
    assert ngcflow.load_result("w.bench.json").points[0].measured[0].steady == 100


def test_only_the_gpu_samples_of_the_load_count():
    before = sample(1000, use=0).strip()
    during = sample("$((now + ahead))", use=90).strip()
    sampler = f'echo "{before}"; now=$(date +%s); for ahead in {{0..600}}; do echo "{during}"; done'
    service(command=sampler + SERVER, gpus=1)
    (point,) = json.loads(run(*COMMAND, "--json").stdout)["points"]
    assert (point["figures"]["gpu_use"], point["figures"]["gpu"]) == (90, "NVIDIA H100 80GB HBM3")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("w.yaml --target host --sweep concurrency=0", "bench.concurrency"),
        ("w.yaml --target host --set serve= --sweep concurrency=1,2", "this has no serve block"),
        ("w.yaml --target host --set serve.health=/v2/health/ready", "perf_analyzer"),
        ("w.yaml --target host --set bench.requests=8 --set bench.concurrency=32", "8 requests cannot"),
        ("w.yaml --target host --set bench.aiperf_options=--header=Authorization:canary", "of processes"),
        ("w.yaml --target k8s --set serve.replicas=1..4", "serve.replicas=1"),
        ("w.yaml --target host --set bench.aiperf_options=--url=elsewhere", "ngcflow sets --url"),
        ("w.yaml --target host --set bench.aiperf_options=--api-key=canary", "list of processes"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_any_job(arguments, said):
    service()
    result = run("bench", "run", *arguments.split())
    assert (result.exit_code, ngcflow.list_jobs()) == (2, [])
    assert said in result.stderr
    assert "canary" not in result.stderr


def test_the_guard_gives_up_on_a_cluster_that_never_answers(monkeypatch):
    attempts = []

    def times_out(job_id, now):
        attempts.append(job_id)
        raise ngcflow.Unreachable(ngcflow.Problem("timed out."))

    monkeypatch.setattr(guard, "cancel_job", times_out)
    clock = SimpleNamespace(monotonic=lambda: 100 * len(attempts), sleep=lambda seconds: None)
    monkeypatch.setattr(guard, "time", clock)
    guard.cancel_all("server")
    assert len(attempts) == 3
