"""What `ngcflow run` adds to starting its script by hand, and what `status` costs with 500 jobs.

It needs the test lab, and runs as the lab's user:

    tests/lab/lab run .venv/bin/python benchmarks/launch.py

It exits with 1 if a target is missed.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from ngcflow.launch.following import Pace
from tests.engines.conftest import Bench
from tests.engines.drivers import as_caller, output_of
from tests.engines.launcher import NGCFLOW, Launcher

ROUNDS = 11
MOST_ADDED = 0.4
JOBS = 500
# For a scheduler, the time until the job is handed over. The wait for its start is not ngcflow's.
BY_HAND = {
    "docker": ["bash"],
    "apptainer": ["bash"],
    "slurm-apptainer": ["sbatch"],
    "k8s": ["kubectl", "create", "-f"],
}


def seconds(ngc, *command):
    start = time.perf_counter()
    process = as_caller(command, ngc.folder, ngc.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert process.wait() == 0, command
    return time.perf_counter() - start


def time_run(engine, asks, start_up):
    """Unless it `asks`, the digest is in the cache, as that of a fixed tag of NVIDIA's is."""
    ngc, flags = Launcher(Bench(engine)), ["--detach"] * (BY_HAND[engine] != ["bash"])
    # Held, so that no job's own work is timed with the next round.
    ngc.workload(
        command=["true"], slurm={"options": ["--hold"]}, kubernetes={"patch": {"spec": {"suspend": True}}}
    )
    ngc("run", "w.yaml", *flags)
    image, rounds = ngc.job()["image"], []
    flags += [] if asks else ["--image", image]
    for number in range(ROUNDS):
        ngc("render", "w.yaml", "--image", image, "--id", f"hand{number}", "-o", "artifact")
        rounds.append(
            (seconds(ngc, *BY_HAND[engine], "artifact"), seconds(ngc, NGCFLOW, "run", "w.yaml", *flags))
        )
        if engine == "k8s":
            output_of("kubectl", "delete", "-f", ngc.folder / "artifact")
    ngc.clean_up()
    output_of("scancel", f"--name={ngc.bench.name}")
    by_hand, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    added = statistics.median(ours - by_hand for by_hand, ours in rounds)
    print(f"{engine:16} {'asks the registry' if asks else 'digest cached':18}", end="")
    print(f"by hand {by_hand:.2f} s, run {ours:.2f} s, adds {added:.2f} s", end=", ")
    print(f"{added / start_up:.1f} start-ups")
    return added <= MOST_ADDED


def time_status(start_up):
    ngc = Launcher(Bench("slurm-apptainer"))
    ngc.detach(command=["true"], slurm={"options": ["--hold"]})
    first = Path(ngc.job()["folder"])
    record = json.loads((first / "record.json").read_text())
    for number in range(1, JOBS):
        folder = first.with_name(f"copy{number}")
        subprocess.run(["cp", "-a", first, folder], check=True)
        own = output_of("sbatch", "--parsable", folder / record["artifact"])
        (folder / "record.json").write_text(json.dumps({**record, "scheduler_id": own}))
    took = statistics.median(seconds(ngc, NGCFLOW, "status") for _ in range(ROUNDS))
    for tool in ("squeue", "sacct", "sstat", "scontrol"):
        env = ngc.tool(tool, f'echo >> {ngc.seen}/calls; exec $real "$@"')
    assert [job["state"] for job in ngc.jobs(env=env)] == ["pending"] * JOBS
    calls = len((ngc.seen / "calls").read_text())
    output_of("scancel", f"--name={ngc.bench.name}")
    print(f"status of {JOBS} jobs: {took:.2f} s, {took / start_up:.1f} start-ups, {calls} scheduler call(s)")
    return took < 1 and calls <= 3


def main():
    python, ngc = str(Path(NGCFLOW).with_name("python")), Launcher(Bench("docker"))
    start_up = statistics.median(seconds(ngc, python, "-c", "import click, yaml") for _ in range(ROUNDS))
    floor = statistics.median(
        seconds(ngc, python, "-c", "import click, yaml, requests") for _ in range(ROUNDS)
    )
    print(f"start-up {start_up:.2f} s, and with requests {floor:.2f} s")
    held = [time_run(engine, asks, start_up) for asks in (False, True) for engine in BY_HAND] + [
        time_status(start_up)
    ]
    pace = Pace()
    print(f"following a job for an hour asks the scheduler {sum(map(pace.is_due, range(3600)))} times")
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
