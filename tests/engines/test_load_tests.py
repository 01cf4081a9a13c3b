"""`bench run` of a service. Only the thorough tests have a real model server and the real AIPerf."""

import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import until
from tests.engines.laptop import Laptop

OTHERS = ("k8s", "podman", "apptainer", "enroot", "pyxis", "pbs", "slurm-docker")
# With larger batches it would load MKL, which the image leaves out.
LLAMA = "llama-server --model /model/model.gguf --ctx-size 1024 --parallel 4 --threads 1 --ubatch-size 16"
SERVER = """
echo >>/seen/starts; mkdir -p /tmp/www/v1; cd /tmp/www
echo "{\\"data\\": [{\\"id\\": \\"$MODEL\\"}]}" >v1/models
exec httpd -f -p "$NGCFLOW_ADDRESS:$PORT_NUMBER"
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def stand_ins(ngc, port, model, **fields):
    return ngc.workload(
        command=SERVER,
        env={"MODEL": model, "PORT_NUMBER": port},
        serve={"port": port, "health": "/v1/models"},
        bench={"aiperf_image": f"{REGISTRY}/aiperf-standin:1"},
        **fields,
    )


def states(ngc):
    return sorted(job["state"] for job in ngc.jobs())


@on("slurm-apptainer", more=("docker", *OTHERS))
def test_one_server_takes_every_load_and_is_removed(ngc, port):
    ngc.site(max_queued=1)
    if ngc.bench.engine == "pbs":  # Its node is this machine, and has no sshd.
        ngc.env |= ngc.tool("ssh", 'shift; exec bash -c "$*"')
    result = ngc("bench", "run", stand_ins(ngc, port, "tiny"), "--sweep", "concurrency=1,8", "--json")
    figures = [point["figures"] for point in json.loads(result.stdout)["points"]]
    assert [(one["steady"], one["latency_ms"]["ttft_p50"]) for one in figures] == [(100, 10), (800, 80)]
    assert (ngc.seen / "starts").read_text() == "\n"
    assert states(ngc) == ["cancelled", "succeeded", "succeeded"]


@thorough
@on("docker", "pyxis")
def test_a_laptop_has_the_load_sent_on_the_cluster(ngc, port):
    laptop = Laptop(ngc)
    try:
        laptop.site()
        workload = stand_ins(laptop, port, "tiny", gpus=1, secrets=["HF_TOKEN"])
        flags = ["--site", "mycluster", "--set", "bench.tokenizer=gated", "--json"]
        result = laptop("bench", "run", workload, *flags, env={"HF_TOKEN": "canary"})
    finally:
        laptop.clean_up()
    assert json.loads(result.stdout)["points"][0]["figures"]["per_gpu"] == 100
    assert states(ngc) == ["cancelled", "succeeded"]


@thorough
@on("docker", "slurm-apptainer", "k8s")
def test_a_killed_benchmark_leaves_no_server(ngc, port):
    process = ngc.spawn("bench", "run", stand_ins(ngc, port, "slow"))
    until(lambda: "Starting AIPerf" in ngc("logs", f"{ngc.bench.name}-load", code=None).stdout, "the load")
    process.kill()
    ngc.finish(process, None)
    assert ngc.await_end(ngc.bench.name)["state"] == "cancelled"
    assert ngc.await_end(f"{ngc.bench.name}-load")["state"] in ("cancelled", "failed")


@thorough
@on("docker", "slurm-apptainer", "k8s")
def test_the_figures_of_llama_cpp_are_those_that_aiperf_exports(ngc, port):
    workload = ngc.workload(
        image=f"{REGISTRY}/llama:1",
        command=f'{LLAMA} --host "$NGCFLOW_ADDRESS" --port {port}',
        mounts=[f"{os.environ['LAB_INFERENCE']}/model:/model:ro"],
        output="out",
        serve={"port": port, "health": "/health"},
        bench={
            "aiperf_image": f"{REGISTRY}/aiperf:1",
            "tokenizer": "/model",
            "requests": 12,
            "input_tokens": 32,
            "output_tokens": 16,
        },
    )
    result = ngc("bench", "run", workload, "--sweep", "concurrency=1,4", "--json")
    points = json.loads(result.stdout)["points"]
    assert len(points) == 2
    for point in points:
        (run,) = point["runs"]
        export = json.loads((ngc.folder / f"out/aiperf-{run['job']}/profile_export_aiperf.json").read_text())
        figures = point["figures"]
        assert figures["steady"] == export["output_token_throughput"]["avg"]
        assert figures["latency_ms"]["ttft_p50"] == export["time_to_first_token"]["p50"]
        assert figures["latency_ms"]["request_p50"] == export["request_latency"]["p50"]
        assert figures["latency_ms"]["request_p99"] == export["request_latency"]["p99"]
        assert (export["request_count"]["avg"], figures["failed_requests"]) == (12, 0)
    assert states(ngc) == ["cancelled", "succeeded", "succeeded"]


@thorough
@on("slurm-apptainer", "slurm-docker")
def test_a_server_that_has_the_port_already_gets_no_load(ngc, port):
    ngc.site(slurm={"options": ["--nodelist=n1"]})
    ngc("run", stand_ins(ngc, port, "deployed", cpus=1))
    result = ngc("bench", "run", stand_ins(ngc, port, "new", cpus=1), code=1)
    assert f"Address already in use: port {port}" in result.stderr
    assert states(ngc) == ["failed", "running"]


def names_in_the_cluster(ngc):
    listed = subprocess.check_output(
        ["kubectl", "get", "deployments,services,jobs,cm", "-A", "-o=name"], text=True
    )
    return sorted(name for name in listed.split() if ngc.bench.name in name and "-load-" not in name)


@thorough
@on("k8s")
def test_a_deployed_namesake_is_left_alone_and_nothing_else_stays(ngc, port):
    ngc("deploy", stand_ins(ngc, port, "deployed"))
    before = names_in_the_cluster(ngc)
    result = ngc("bench", "run", stand_ins(ngc, port, "new"), "--time", "1h", "--json")
    assert json.loads(result.stdout)["points"][0]["runs"][0]["measurement"]["facts"]["model"] == "new"
    assert "note:" not in result.stderr
    until(lambda: names_in_the_cluster(ngc) == before, "the server's removal")
    assert ngc.job(ngc.bench.name + "-load")["state"] == "succeeded"
    assert (ngc.seen / "starts").read_text() == "\n\n"


@thorough
@on("k8s")
def test_the_cluster_removes_a_server_that_nobody_else_does(ngc, port):
    (ngc.bench.mkdir("src") / "notes.txt").touch()
    workload = stand_ins(ngc, port, "slow", code="src")
    process = ngc.spawn("bench", "run", workload, "--time", "40s", "--set", "serve.public=true")
    until(lambda: "Starting AIPerf" in ngc("logs", f"{ngc.bench.name}-load", code=None).stdout, "the load")
    process.send_signal(signal.SIGSTOP)
    try:
        kinds = {name.partition("/")[0] for name in names_in_the_cluster(ngc)}
        assert kinds >= {"deployment.apps", "service", "job.batch"}
        assert "LoadBalancer" not in "".join(map(Path.read_text, ngc.folder.glob("state/**/*.k8s.yaml")))
        until(lambda: not names_in_the_cluster(ngc), "the server's removal")
    finally:
        process.send_signal(signal.SIGCONT)
    assert "reached its time limit" in ngc.finish(process, 1).stderr


@thorough
@on("k8s")
def test_a_submission_without_an_answer_stops_the_sweep(ngc, port):
    once = '[[ $* == *" create "* && ! -e tried ]] || exec $real "$@"; touch tried; $real "$@"'
    env = ngc.tool("kubectl", f"{once}; echo timeout >&2; exit 1")
    ngc("bench", "run", stand_ins(ngc, port, "tiny"), "--repeats", "3", code=3, env=env)
    until(lambda: not names_in_the_cluster(ngc), "the server's removal")
    assert states(ngc) == ["cancelled"]
