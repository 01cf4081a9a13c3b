"""Shares, slices and priorities, under every scheduler."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngcflow
from ngcflow.schedulers.kubernetes.fields import parse_toleration
from ngcflow.workload.export import workload_fields
from ngcflow.workload.serve_fields import parse_replicas
from ngcflow.workload.values import parse_gpus
from tests.helpers import IMAGE, faults, needs_bash, objects, render, write
from tests.schedulers.kubernetes.pods import limits, template

PROJECT = {"kubernetes": {"project": "team-a", "volumes": {"/data": {"pvc": "data"}}}}

PIECES = "0 1 8 . .. 5 : , = / a h100 mig- MIG- g gb G +me memory= device= all NoSchedule - ٣ \n".split(" ")


@pytest.mark.parametrize("parse", [parse_gpus, parse_replicas, parse_toleration])
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_a_value_is_refused_or_reads_back_the_same(parse, text):
    try:
        value = parse(text)
    except ngcflow.InputError:
        return
    assert parse(str(value)) == value


def test_the_new_fields_read_back_from_a_record():
    cluster = {"tolerations": ["a=b:NoSchedule", {"key": "c", "operator": "Exists"}], "node_pools": "a"}
    serve = {"replicas": "0..2", "startup": "90s", "cache": "~/m", "cache_size": "1T", "target": 0.5}
    loaded = [
        ngcflow.load_workload({"image": IMAGE, "preemptible": False, "kubernetes": cluster, **fields})
        for fields in (
            {"gpus": 0.5, "serve": True},
            {"gpus": "h100:memory=1.5G", "serve": serve},
            {"gpus": "mig-1g.10gb+me:2", "priority": "low"},
        )
    ]
    for workload in loaded:
        assert ngcflow.load_workload(write("w.json", json.dumps(workload_fields(workload)))) == workload
    assert parse_gpus("0.5") != parse_gpus("1") == (1, None, ())


@pytest.mark.parametrize(
    ("targets", "fields", "words"),
    [
        ("docker pyxis pbs k8s pytorchjob knative", {"gpus": 0.5}, "cannot give a share"),
        ("docker k8s", {"gpus": "memory=20G"}, "runai or kai"),
        ("k8s", {"gpus": "0.001"}, "0.01 to 0.99"),
        ("pbs", {"gpus": "mig-1g.10gb:1"}, "no way to ask"),
        ("apptainer", {"gpus": "device=0:1"}, "UUID"),
        ("runai kai", {}, "kubernetes.project=NAME"),
        ("kai", {"kubernetes": {"project": "a", "node_pools": ["a", "b"]}}, "one node pool"),
        ("k8s", {"nodes": 2, "kubernetes": {"project": "a", "scheduler": "runai"}}, "gang"),
        ("k8s", {"priority": "Very_High"}, "PriorityClass"),
        ("k8s", {"kubernetes": {"tolerations": ["a:Never"]}}, "NoSchedule"),
        ("pytorchjob mpijob", {"array": "1-3"}, "cannot be an array"),
        ("pytorchjob", {"mpi": True, "nodes": 2}, "mpijob"),
        ("pytorchjob", {"env": {"MASTER_ADDR": "x"}}, "master: false"),
        ("mpijob", {"user": "caller"}, "user: root"),
        ("mpijob", {"command": None}, "needs a command"),
        ("mpijob knative", {"kubernetes": {"patch": {"spec": {"hostIPC": True}}}}, "spec.template.spec"),
        (
            "pytorchjob knative nim",
            {"kubernetes": {"patch": {"spec": {"template": {"spec": 1}}}}},
            "malformed",
        ),
    ],
)
def test_refusals(targets, fields, words):
    for target in targets.split():
        (problem,) = faults(target, **fields)
        assert words in str(problem)


@pytest.mark.parametrize(
    ("target", "fields", "words"),
    [
        ("docker", {"priority": "high"}, "not applied on docker"),
        ("pyxis", {"preemptible": True, "output": "o"}, "priorities: {preemptible: NAME}"),
        ("pyxis", {"priority": "hihg", "slurm": {"priorities": {"high": "a"}}}, 'Did you mean "high"'),
        ("pyxis", {"priority": "high", "slurm": {"qos": "a"}}, "its own slurm.qos"),
        ("k8s", {"gpus": "mig-1g.10gb:2"}, "only one MIG slice"),
        ("k8s", {"retries": 1}, "no shared storage"),
        ("k8s", {"retries": 1, "output": "/o", "kubernetes": {"host_paths": True}}, "hostPath"),
        ("k8s", {"kubernetes": {"project": "a"}}, "Kubernetes's own scheduler"),
        (
            "runai",
            {"preemptible": True, "retries": 0, "mounts": ["/data:/d:ro"], **PROJECT},
            "no shared storage",
        ),
        ("runai", {"priority": "train", **PROJECT}, "no shared storage"),
        ("runai", {"preemptible": True, "output": "/data/o", **PROJECT}, "Add retries"),
    ],
)
def test_notes(target, fields, words):
    (note,) = render(target, **fields).notes
    assert words in str(note)


def test_a_slice_in_each_schedulers_terms():
    assert limits(template(gpus="mig-1g.10gb+me:1")) == {"nvidia.com/mig-1g.10gb.me": 1}
    single = template(gpus="a30:mig-1g.6gb", kubernetes={"mig_strategy": "single"})
    assert limits(single) == {"nvidia.com/gpu": 1}
    assert "['NVIDIA-A30-MIG-1g.6gb']" in str(single["spec"]["affinity"])
    assert "--gres=gpu:1g.10gb:7\n" in render("pyxis", {"gpus_per_node": 4}, gpus="mig-1g.10gb:7").text
    types = {"gpu_types": {"1g.10gb": "h100_1g.10gb", "H100": "nvidia_h100"}}
    assert "--gres=gpu:h100_1g.10gb:1\n" in render("pyxis", gpus="mig-1g.10gb:1", slurm=types).text
    assert "--gres=gpu:nvidia_h100:2\n" in render("pyxis", gpus="h100:2", slurm=types).text


LISTING = """GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-00)
  MIG 3g.40gb     Device  0: (UUID: MIG-aa)
  MIG 1g.10gb     Device  1: (UUID: MIG-bb)
  MIG 1g.10gb     Device  2: (UUID: MIG-cc)"""


@needs_bash
@pytest.mark.parametrize(
    ("target", "gpus", "granted", "expected"),
    [
        ("docker", "mig-1g.10gb:2", "", '--gpus "device=MIG-bb,MIG-cc"'),
        ("docker", "mig-1g.10gb:1", "MIG-cc", '--gpus "device=MIG-cc"'),
        ("docker", "device=MIG-aa,0:1", "", '--gpus "device=MIG-aa,0:1"'),
        ("podman", "mig-3g.40gb", "", "--device=nvidia.com/gpu=MIG-aa "),
        ("host", "mig-3g.40gb", "", "CUDA_VISIBLE_DEVICES=MIG-aa\n"),
        ("docker", "mig-3g.40gb:2", "", "There are 1 free MIG slices of 3g.40gb here, and 2 are needed"),
    ],
)
def test_on_one_machine_the_script_finds_the_slices(target, gpus, granted, expected, monkeypatch, tmp_path):
    for name, text in {
        "nvidia-smi": f"echo '{LISTING}'",
        "docker": 'echo "$@"',
        "podman": 'echo "$@"',
    }.items():
        write(f"bin/{name}", f"#!/bin/sh\n{text}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin", prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", granted)
    done = subprocess.run(
        ["bash"], input=render(target, gpus=gpus, command=["env"]).text, capture_output=True, text=True
    )
    assert expected in (done.stderr if done.returncode == 125 else done.stdout)


def test_the_site_maps_a_priority():
    site = {"slurm": {"qos": "normal", "priorities": {"high": "urgent", "preemptible": "scavenger"}}}
    for fields, qos in (
        ({}, "normal"),
        ({"priority": "high"}, "urgent"),
        ({"preemptible": True}, "scavenger"),
    ):
        assert re.findall("--qos=(.*)", render("pyxis", site, **fields).text) == [qos]
    site = {"kubernetes": {"priorities": {"high": "prod", "preemptible": "spare"}}}
    assert template(site=site, priority="high")["spec"]["priorityClassName"] == "prod"
    job = objects(site=site, preemptible=True)["Job"]["spec"]
    assert job["template"]["spec"]["priorityClassName"] == "spare"
    assert job["podFailurePolicy"]["rules"][0]["action"] == "Ignore"
