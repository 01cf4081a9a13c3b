"""Each built-in recipe that can run without a GPU, in the image that is most like NGC's PyTorch."""

import json
import re

import pytest

from tests.engines.conftest import EVERYTHING, REGISTRY, on, thorough
from tests.engines.drivers import output_of, until
from tests.wheels import wheel

IN_THE_LAB = ["--image", f"{REGISTRY}/torch:1", "--gpus", "0"]
# Compiling ResNet-50 for a CPU takes minutes, and so does unpacking the image for each node.
ON_TWO_NODES = (
    [("resnet50", "slurm-docker", 2), ("gpt", "slurm-apptainer", 2), ("resnet50", "pyxis", 2)]
    if EVERYTHING
    else []
)
LIKE_PYTORCH = [("runai-finetune", "docker", ["--set", "output=runs"], 1)] if EVERYTHING else []
SMALL = {
    "gpt": ["LAYERS=1", "WIDTH=64", "SEQUENCE=16", "COMPILE=1"],
    "resnet50": ["IMAGE_SIZE=32", f"COMPILE={int(EVERYTHING)}"],
}
ALL_REDUCE = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
ranks = torch.ones(1)
dist.all_reduce(ranks)
print("ranks:", int(ranks))
"""


@pytest.mark.parametrize(
    ("recipe", "engine", "nodes"),
    [("gpt", "docker", 1), ("resnet50", "docker", 1), *ON_TWO_NODES],
)
def test_a_benchmark_trains_and_goes_to_a_report(ngc, recipe, nodes):
    flags = [f"--set=env.{setting}" for setting in [*SMALL[recipe], "STEPS=40"]]
    done = ngc("bench", "run", recipe, *IN_THE_LAB, "--nodes", nodes, *flags, "--json")
    (point,) = json.loads(done.stdout)["points"]
    (run,) = point["runs"]
    assert (point["figures"]["device"], len(run["measurement"]["readings"])) == ("cpu", 40)
    lines = [line.partition("ngcflow-bench: ")[2] for line in ngc("logs", run["job"]).stdout.splitlines()]
    head, *steps = map(json.loads, filter(None, lines))
    assert head["batch"] == {"resnet50": 4, "gpt": 1}[recipe] * nodes
    assert head["software"].endswith("compiled" if "COMPILE=1" in SMALL[recipe] else "eager")
    assert sum(step["loss"] for step in steps[-8:]) < sum(step["loss"] for step in steps[:8])
    ngc("bench", "report", f"{recipe}.bench.json", "-o", "report.html")
    assert "it ran on the CPU" in (ngc.folder / "report.html").read_text()


@on("docker")
def test_a_benchmark_does_not_fall_back_to_the_cpu(ngc):
    done = ngc("bench", "run", "gpt", "--image", f"{REGISTRY}/torch:1", code=1)
    assert "[gpu-not-passed]" in done.stderr


@pytest.mark.parametrize(
    ("recipe", "engine", "flags", "ranks"),
    [
        ("pytorch", "docker", [], 1),
        ("pytorch-multinode", "slurm-docker", [], 2),
        *LIKE_PYTORCH,
    ],
)
def test_a_training_recipe_runs_the_users_program(ngc, recipe, flags, ranks):
    for name in ("train.py", "finetune.py"):
        (ngc.folder / name).write_text(ALL_REDUCE)
    assert ngc("run", recipe, *IN_THE_LAB, *flags).stdout.count(f"ranks: {ranks}") == ranks


@on("docker")
def test_the_venv_recipe_adds_a_package_and_keeps_the_images_torch(ngc):
    wheel(ngc.folder, "extra", "1", requires=["torch"])
    (ngc.folder / "requirements.txt").write_text("--no-index\n./extra-1-py3-none-any.whl\n")
    (ngc.folder / "train.py").write_text(f"import extra\n{ALL_REDUCE}")
    done = ngc("run", "pytorch-venv", *IN_THE_LAB)
    assert "ranks: 1" in done.stdout
    assert "Packages: extra 1." in done.stderr


SAVES_WHEN_TOLD = """
import pathlib, signal, sys, time
def save(*_):
    print("saving")
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
pathlib.Path("/seen/begun").touch()
time.sleep(1000)
"""


@on("docker")
def test_the_real_torchrun_hears_nothing_of_the_signal_that_its_workers_get(ngc):
    (ngc.folder / "train.py").write_text(SAVES_WHEN_TOLD)
    job_id = ngc("run", "pytorch", *IN_THE_LAB, "--set", "mounts=seen:/seen", "--detach").stdout.strip()
    ngc.await_file("begun")
    ngc("cancel", job_id)
    log = ngc("logs", job_id).stdout
    assert ("saving" in log, "death signal" in log, ngc.job()["exit_code"]) == (True, False, 143)


@on("docker")
def test_the_notebook_answers_at_the_address_in_its_log(ngc):
    job_id = ngc("run", "jupyter", *IN_THE_LAB, "--detach").stdout.strip()
    token = until(lambda: re.search(r"token=(\w+)", ngc("logs", job_id).stdout), "the address")[1]
    assert "kernels" in output_of("curl", "--fail", f"http://127.0.0.1:8888/api/status?token={token}")


@on("docker")
def test_gpu_check_gives_readings_for_each_gpu(ngc):
    # On a busy machine the readings may have no steady rate, which is exit code 1.
    done = ngc("bench", "run", "gpu-check", *IN_THE_LAB, "--sweep", "TEST=matmul", "--json", code=None)
    (point,) = json.loads(done.stdout)["points"]
    (run,) = point["runs"]
    found = run["measurement"]
    assert (found["unit"], found["scope"], len(found["readings"])) == ("TFLOP/s", "per-gpu", 25)


@thorough
@on("docker")
def test_gpu_check_measures_each_test_on_each_rank(ngc):
    log = ngc("run", "gpu-check", *IN_THE_LAB, "--set", "env.PET_NPROC_PER_NODE=2").stdout
    for test in ("matmul", "memory", "to-gpu", "from-gpu"):
        assert len(re.findall(rf"(?m)^{test} on \S+ cpu: [\d.]+ ", log)) == 2
