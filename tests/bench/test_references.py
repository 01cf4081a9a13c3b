"""A result stands beside a published figure only where that is fair."""

import json
from dataclasses import replace

import pytest

import ngcflow
from ngcflow.bench import storage
from tests.bench.logs import measured
from tests.helpers import run, write

H100 = "NVIDIA H100 80GB HBM3"
TRAINING = {"precision": "bf16", "software": "PyTorch 2.8, compiled"}
RESNET = TRAINING | {"unit": "images/s", "flops": 24535105536.0, "batch": 512}
LARGE_GPT = TRAINING | {"unit": "tokens/s", "flops": 9073852416, "batch": 8}
MEMORY = {"unit": "GB/s", "scope": "per-gpu", "test": "memory", "buffer_bytes": 1 << 30}
MATMUL = MEMORY | {"unit": "TFLOP/s", "test": "matmul", "flops": 1e12, "precision": "bf16"}


def log_of(facts, rate):
    lines = [{"device": "gpu", "gpu": H100, "gpus": 1} | facts]
    lines += [{"step": step, "rate": rate} for step in range(20)]
    return "".join(f"ngcflow-bench: {json.dumps(line)}\n" for line in lines)


def result_of(measurement, **point):
    runs = (ngcflow.BenchRun("id", measurement=measurement),)
    return ngcflow.BenchResult("net", (ngcflow.BenchPoint(runs=runs, **point),))


@pytest.mark.parametrize(
    ("facts", "rate", "cell", "source"),
    [
        (RESNET, 5232, "200% of floor", "lambdal/deeplearning-benchmark, 2024-07"),
        (RESNET | {"gpus": 4, "batch": 2048}, 5232, "50% of floor", "2,616 images/s for each"),
        (RESNET | {"gpu": "NVIDIA H100 PCIe"}, 1851, "100% of floor", "1,851"),
        (RESNET | {"gpu": "NVIDIA GeForce RTX 4090"}, 1301, "100% of floor", "1,301"),
        (LARGE_GPT, 50000, "110% of floor", "llm-foundry"),
        (MEMORY | {"gpus": 8}, 3015, "90% of peak", "3,350 GB/s"),
        (MEMORY | {"gpu": "NVIDIA GB10"}, 218.4, "80% of peak", "273"),
        (MATMUL | {"gpu": "NVIDIA GB300"}, 1715, "70% of peak", "2,450 TFLOP/s"),
        (MATMUL | {"gpu": "NVIDIA B300 SXM6 AC"}, 1575, "70% of peak", "2,250 TFLOP/s"),
    ],
)
def test_a_report_gives_the_share_the_kind_and_the_source(facts, rate, cell, source):
    write("job.log", log_of(facts, rate))
    for form in ("markdown", "html"):
        text = run("bench", "report", "job.log", "--format", form).stdout
        assert (cell in text, source in text, "no published figure" in text) == (True, True, False)
    result = run("bench", "report", "job.log")
    assert (cell in result.stdout, source in " ".join(result.stderr.split())) == (True, True)


@pytest.mark.parametrize(
    ("facts", "point"),
    [
        (RESNET | {"flops": 6e9}, {}),
        (RESNET | {"precision": "tf32"}, {}),
        (RESNET | {"batch": 32}, {}),
        (RESNET | {"software": "PyTorch 2.8, eager"}, {}),
        (RESNET | {"gpu": "NVIDIA H100 NVL"}, {}),
        (RESNET | {"gpu": "NVIDIA H200 NVL"}, {}),
        (RESNET | {"gpu": f"{H100} MIG 3g.40gb"}, {}),
        (RESNET, {"gpu_part": "0.5"}),
        (RESNET | {"gpus": 2}, {"nodes": 2}),
        (MATMUL | {"gpu": "NVIDIA GB10"}, {}),
        (MATMUL | {"unit": "products/s"}, {}),
        (MEMORY | {"unit": "MB/s"}, {}),
        (MEMORY | {"buffer_bytes": 16 << 20}, {}),
        (MEMORY | {"test": "to-gpu", "gpu": "NVIDIA H200", "gpus": 8}, {}),
    ],
)
def test_other_work_or_hardware_has_none_and_the_report_says_so(facts, point):
    storage.ResultWriter("r.json").save(result_of(measured(log_of(facts, 1000)), **point))
    result = run("bench", "report", "r.json")
    assert ("REFERENCE" in result.stdout, "Reference: none" in result.stderr) == (False, True)
    assert "no published figure" in run("bench", "report", "r.json", "--format", "html").stdout


@pytest.mark.parametrize(
    ("changes", "largest", "share"),
    [
        ({}, 8 << 30, 0.5),
        ({}, 1 << 27, None),
        ({"nodes": 2}, 8 << 30, None),
        ({"gpus": 4}, 8 << 30, None),
        ({"command": ("all_gather_perf",)}, 8 << 30, None),
    ],
)
def test_an_all_reduce_needs_the_same_node_and_sizes(changes, largest, share):
    table = ngcflow.Measurement("ok", format="nccl-tests", steady=240, unit="GB/s", scope="bus")
    command = ("bash", "-c", ngcflow.Recipe("nccl-allreduce", "workload").text)
    point = {"gpu": H100, "gpus": 8, "nodes": 1, "command": command} | changes
    (figures,) = ngcflow.figures_of(result_of(replace(table, facts={"largest_bytes": largest}), **point))
    assert figures.of_reference == share


def test_a_log_of_all_the_tests_gives_the_last():
    found = measured(log_of(MATMUL, 700) + log_of(MEMORY, 3000))
    assert (found.steady, found.unit, "flops" in found.facts) == (3000, "GB/s", False)
    assert "several tests" in found.notes[0]
