"""Sweeps on the target host, where the program is a few lines of bash."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

import ngcflow
from ngcflow.bench import storage
from ngcflow.cli import bench_progress
from ngcflow.jobs import records
from tests.helpers import IMAGE, ROOT, faults, needs_bash, render, run, write

pytestmark = needs_bash
NVIDIA_SMI = """#!/bin/bash
echo "$*" >>asked
echo '0, NVIDIA A100-SXM4-80GB, 570.86.15, 88, 50000, 81920, [N/A], 400.00, 61, 1410, 0x0000000000000000'
touch sampled
"""
PROGRAM = """
echo "$NGCFLOW_GPUS $B" >>ran
[[ $B != bad || -e mended ]] || { echo "RuntimeError: CUDA out of memory."; exit 3; }
while [[ $B == slow && ! -e go ]]; do touch waiting; sleep 0.05; done
for n in 1 2 3 4; do echo "global_step: $n images_per_sec: $((n == 1 ? 1 : 100 * NGCFLOW_GPUS + 100)).0"; done
"""


def workload(**fields):
    return write("w.yaml", yaml.safe_dump({"image": IMAGE, "command": PROGRAM, "env": {"B": "x"}, **fields}))


def bench(*flags):
    return run("bench", "run", "w.yaml", "--target", "host", *flags)


def ran():
    return Path("ran").read_text().splitlines()


def test_a_sweep_goes_round_by_round_and_a_failed_point_loses_nothing():
    workload(bench={"sweep": {"gpus": [1, 3]}, "repeats": 5})
    result = bench("--sweep", "B=good,bad", "--repeats", "2", "--json")
    assert result.exit_code == 1
    assert ran() == ["1 good", "1 bad", "3 good", "3 bad"] * 2
    figures = [point["figures"] for point in json.loads(result.stdout)["points"]]
    assert [(one["steady"], one["runs"]) for one in figures] == [(200, 2), (None, 0), (400, 2), (None, 0)]
    assert figures[2]["efficiency"] == pytest.approx(2 / 3)
    assert "exited with 3" in result.stderr
    assert "[cuda-oom]" in result.stderr

    write("mended", "")
    assert bench("--sweep", "B=good,bad", "--repeats", "2", "--retry-failed").exit_code == 0
    assert ran()[8:] == ["1 bad", "3 bad"] * 2


def test_a_finished_result_is_kept_and_another_file_is_not_touched():
    workload()
    assert [bench().exit_code, bench().exit_code, len(ran())] == [0, 0, 2]
    assert ngcflow.compare_results("w.bench.1.json", "w.bench.json").verdict == "same"
    assert (bench("-o", "w.yaml").exit_code, bench("-o", "no/where.json").exit_code, len(ran())) == (2, 2, 2)
    assert ngcflow.load_workload("w.yaml").name == "w"


def await_file(name):
    deadline = time.monotonic() + 120
    while not os.path.exists(name):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("number", "runs"), [(signal.SIGTERM, 2), (signal.SIGKILL, 1)])
def test_an_interrupted_sweep_resumes(number, runs):
    workload(bench={"sweep": {"B": "a,slow,c"}})
    command = [sys.executable, "-m", "ngcflow", "bench", "run", "w.yaml", "--target", "host"]
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(ROOT)}) as process:
        try:
            await_file("waiting")
            assert "another benchmark is writing" in bench().stderr
            process.send_signal(number)
            process.wait(120)
        finally:
            write("go", "")
    result = bench()
    assert (result.exit_code, "1 of 3 runs are done" in result.stderr) == (0, True)
    assert ran() == ["1 a", *["1 slow"] * runs, "1 c"]


def test_a_full_disk_stops_the_job_and_loses_no_finished_run(monkeypatch):
    workload(bench={"sweep": {"B": "a,slow"}})

    def fill_up(self, runs):
        if os.path.exists("waiting"):
            patch.setattr(storage, "replace_file", Mock(side_effect=OSError(28, "No space left on device")))
            if runs:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(bench_progress.SweepProgress, "show_active", fill_up)
        assert bench().exit_code == 130
    assert sorted(job.state for job in ngcflow.list_jobs()) == ["cancelled", "succeeded"]
    assert ngcflow.figures_of(ngcflow.load_result("w.bench.json"))[0].steady == 200


def test_the_job_samples_its_own_gpus(monkeypatch, tmp_path):
    write("bin/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    # `wait` must not wait for the sampler.
    program = (
        "until grep -qs ngcflow-gpu $XDG_STATE_HOME/ngcflow/jobs/*/log; do sleep 0.05; done; wait" + PROGRAM
    )
    fields = {"image": IMAGE, "command": program, "gpus": "device=2", "bench": {"flops": 780e9}}
    result = ngcflow.run_benchmark(fields, target="host", output="r.json")
    (figures,), (gpu,) = ngcflow.figures_of(result), result.points[0].measured[0].gpu_use
    assert (figures.gpu, figures.driver, figures.mfu) == ("NVIDIA A100-SXM4-80GB", "570.86.15", 0.5)
    assert (gpu.use, gpu.power_w, gpu.throttled) == (88, None, ())
    assert Path("asked").read_text().splitlines()[0].endswith("--id=2")


def test_a_refused_point_is_told_at_once_and_the_rest_run():
    workload()
    result = bench("--sweep", "nodes=1,2", "--repeats", "2")
    assert (result.exit_code, len(ran())) == (1, 2)
    assert result.stderr.index("a point will fail") < result.stderr.index("[1/4]")
    progress = result.stderr.partition("note: nodes=2")[0]
    assert (progress.count("one machine"), progress.count("refused, as above")) == (1, 2)


OWN = 'echo $B >>ran; for n in 1 2 3 4; do echo "step $n throughput: $B.5 images/s"; done'
READING = ("--pattern", r"throughput: ([\d.]+)", "--unit", "images/s")


def rates(result):
    return [point["figures"]["steady"] for point in json.loads(result.stdout)["points"]]


@pytest.mark.parametrize("output", [None, "one-log-for-all"])
def test_a_new_way_of_reading_runs_nothing_again(output):
    workload(command=OWN, output=output, bench={"sweep": {"B": [10, 20]}})
    first = bench()
    assert (first.exit_code, first.stderr.count("bench.pattern"), "plots" in first.stderr) == (1, 1, False)
    assert first.stderr.index("bench.pattern") < first.stderr.index("[2/2]")
    assert "bench.pattern" in bench("--pattern", "speed: (.*)").stderr
    assert rates(bench(*READING, "--retry-failed", "--json")) == [10.5, 20.5]
    assert rates(bench(*READING, "--unit", "ms/image", "--json")) == pytest.approx([1000 / 10.5, 1000 / 20.5])
    assert ran() == ["10", "20"]
    assert ngcflow.figures_of(ngcflow.load_result("w.bench.1.json"))[0].steady == 10.5


def test_a_run_whose_job_is_gone_runs_again_and_so_do_all_on_restart():
    workload(command=OWN, bench={"sweep": {"B": [10, 20]}, "format": "timm"})
    bench()
    records.discard(records.find("last")[0])
    assert (rates(bench(*READING, "--json")), ran()[2:]) == ([10.5, 20.5], ["20"])
    assert (bench(*READING, "--warmup", "1", "--restart").exit_code, len(ran())) == (0, 5)


def test_parse_takes_a_job_and_its_own_way_of_reading():
    workload(command=OWN, env={"B": "10"})
    bench(*READING)
    assert run("bench", "parse", "last").stdout.startswith("10.50 images/s")
    assert run("bench", "parse", "w", "--unit", "tokens/s").stdout.startswith("10.50 tokens/s")
    assert run("bench", "parse", "last", "--format", "timm").exit_code == 4
    missing = run("bench", "parse", "lost")
    assert (missing.exit_code, "no file or job" in missing.stderr) == (2, True)


def test_any_field_that_only_one_sweep_has_is_paired_by_its_value():
    workload(time="2h")
    bench("--sweep", "time=1h,120m", "-o", "base.json")
    bench("-o", "new.json")
    found = ngcflow.compare_results("base.json", "new.json", force=True)
    assert [(one.point, one.verdict) for one in found.points] == [("time=120m", "same")]


def test_a_time_limit_is_a_way_to_end():
    workload(command=PROGRAM + "exec sleep 600", time="2s")
    result = bench()
    assert (result.exit_code, "until its time limit" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sweep gpus=1,x", '"x"'),
        ("--sweep gpus=1,,2", "missing"),
        ("--sweep gpu=1,2", 'Did you mean "gpus"'),
        ("--sweep gpus", "KEY=A,B"),
        ("--sweep nodes=2,3", "one machine"),
        ("--sweep HF_TOKEN=a,b", "secret"),
        ("--sweep B=a,b,c --repeats 999", "2997 runs"),
        ("--set array=1-3", "cannot have array"),
        ("--set bench.format=tim", '"timm"'),
        ("--at-once 0", "at once"),
    ],
)
def test_bad_input_starts_nothing(flags, words):
    workload()
    result = bench(*flags.split())
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
    assert sorted(os.listdir()) == ["w.yaml"]


def test_a_secret_value_is_not_in_the_result():
    workload(env={"B": "x", "HF_TOKEN": "canary"})
    assert "canary" not in bench().output + Path("w.bench.json").read_text()


def test_host_runs_in_the_code_folder_with_literal_text(tmp_path):
    text = "a 'b' $c `d`\n"
    fields = {"code": "src", "workdir": "sub", "env": {"A": text}, "output": "out"}
    script = render("host", command=["bash", "-c", 'printf "%s|%s|%s" "$PWD" "$A" "$0"', text], **fields).text
    (tmp_path / "src/sub").mkdir(parents=True)
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == f"{tmp_path}/src/sub|{text}|{text}"


@pytest.mark.parametrize(
    "fields",
    [
        {"mounts": ["/a:/b"]},
        {"code": ".", "command": "python /code/a.py"},
        {"user": "root"},
        {"command": None},
    ],
)
def test_what_host_cannot_do_is_refused(fields):
    (problem,) = faults("host", **fields)
    assert "host" in problem.message
