"""What only Kubernetes has, against the real API server and node."""

import json
import subprocess

import pytest
import yaml

import ngcflow
from tests.engines.conftest import on
from tests.engines.drivers import output_of

SITE = {
    "extends": "k8s-gpu-operator",
    "gpus_per_node": 16,
    "kubernetes": {"volumes": {"/": {"pvc": "everything"}}, "service_account": "trainer"},
}
PATCH = {
    "metadata": {"annotations": {"note": "1"}},
    "spec": {
        "ttlSecondsAfterFinished": 60,
        "template": {"spec": {"containers": [{"name": "main", "imagePullPolicy": "Always"}]}},
    },
}
BASE = {"image": "nvcr.io/nvidia/pytorch:25.06-py3", "command": "true"}
WORKLOADS = [
    # The recipes are in test_operators.py.
    "pytorch-multinode",
    {**BASE, "name": "9 Ünïcode_" + "x" * 90, "nodes": 64, "gpus": "h100:8", "tasks": "per-gpu"},
    {**BASE, "name": "y", "cpus": 4, "memory": "1.5G", "shm": "512M", "time": "2d", "gpus": "all"},
    {**BASE, "array": "1-20%4", "output": "/runs/{name}-{id}", "home": "/home/x", "user": "1000:1000"},
    {**BASE, "mpi": True, "gpus": 8, "ports": [80, "1:80"], "secrets": ["HF_TOKEN"], "user": "caller"},
    {**BASE, "gpus": 0, "mounts": ["/a:/b:ro", "/a:/c", "/dev/shm"], "kubernetes": {"patch": PATCH}},
]


def kubectl(*arguments, text):
    done = subprocess.run(["kubectl", *arguments, "-f", "-"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("workload", WORKLOADS, ids=range(len(WORKLOADS)))
def test_the_api_server_accepts_it(workload):
    loaded = ngcflow.load_workload(workload)
    for target in ["k8s"] if loaded.nodes > 1 or loaded.array else ["k8s", "pod"]:
        text = ngcflow.render_workload(loaded, SITE, target=target, job_id="Run_1.a").text
        assert "created" in kubectl("create", "--dry-run=server", "--validate=strict", text=text)


@on("k8s")
def test_small_code_travels_in_a_config_map(bench):
    code = bench.mkdir("code")
    files = {
        "run.sh": b"#!/bin/bash\ncp -rL ./* .[!.]* /seen/copy/\n",
        "pkg/deep/é x.py": b"  indented\r\n\ttabs \n\n\n",
        "pkg/__init__.py": b"",
        "weights.bin": bytes(range(256)),
        "y": b"$(HOME) $$\n---\nyes\n",
        ".gitignore": b"*.log\n",
        ".settings/..odd": b"lr: 0.1\n",
    }
    left_out = {".env": b"TOKEN=1", "pkg/big.log": b"x"}
    for name, content in (files | left_out).items():
        (code / name).parent.mkdir(parents=True, exist_ok=True)
        (code / name).write_bytes(content)
    (code / "run.sh").chmod(0o755)
    copy = bench.mkdir("seen/copy")
    volumes = claim(bench, bench.seen)
    bench.succeed(
        {"code": "code", "command": ["./run.sh"]}, site={"kubernetes": {"host_paths": False, **volumes}}
    )
    arrived = {str(path.relative_to(copy)): path.read_bytes() for path in copy.rglob("*") if path.is_file()}
    assert arrived == files


@on("k8s")
def test_host_paths_go_through_a_claim_and_secrets_through_a_secret(bench):
    (bench.mkdir("data/set") / "marker").write_text("found")
    output_of("kubectl", "create", "secret", "generic", bench.name, "--from-literal=TOKEN=canary $(x)")
    site = {"kubernetes": {"host_paths": False, "secret": bench.name, **claim(bench, bench.folder)}}
    workload = {
        "mounts": ["data/set:/data:ro"],
        "output": "runs/{id}",
        "secrets": ["TOKEN"],
        "command": "touch /data/new || probe $(cat /data/marker); echo finished",
    }
    bench.succeed(workload, site=site)
    seen = bench.record()
    assert (seen.argv, seen.env["TOKEN"]) == (["found"], "canary $(x)")
    assert (bench.folder / "runs" / seen.env["NGCFLOW_JOB_ID"] / "job.log").read_text().endswith("finished\n")


@on("k8s")
def test_the_service_selects_the_pods_and_node_0_has_the_master_name(bench):
    run = bench.start({"nodes": 2, "command": "probe $HOSTNAME"})
    assert run.wait().code == 0
    service = json.loads(output_of("kubectl", "get", "service", bench.name, "-o", "json"))["spec"]
    selector = ",".join(f"{key}={value}" for key, value in service["selector"].items())
    pods = json.loads(output_of("kubectl", "get", "pods", "-l", selector, "-o", "json"))["items"]
    assert service["clusterIP"] == "None"
    assert [pod["spec"]["subdomain"] for pod in pods] == [bench.name] * 2
    (first,) = (seen for seen in bench.records() if seen.env["PET_NODE_RANK"] == "0")
    assert first.env["MASTER_ADDR"] == f"{first.argv[0]}.{bench.name}"


def claim(bench, folder):
    """A bound claim that holds `folder`, and the site setting that says so."""
    spec = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    size = {"storage": "1Gi"}
    objects = {
        "PersistentVolume": {**spec, "capacity": size, "hostPath": {"path": str(folder.parent)}},
        "PersistentVolumeClaim": {**spec, "resources": {"requests": size}, "volumeName": bench.name},
    }
    documents = [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": bench.name}, "spec": spec}
        for kind, spec in objects.items()
    ]
    kubectl("create", text=yaml.safe_dump_all(documents))
    return {"volumes": {str(folder): {"pvc": bench.name, "sub_path": folder.name}}}
