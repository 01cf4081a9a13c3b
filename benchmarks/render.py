"""How long `ngcflow render` takes, as a ratio to starting Python with the two libraries that it needs.

Run it with the Python of an environment in which ngcflow is installed from a wheel:

    python benchmarks/render.py [--rounds N] [--torchx PATH]

It exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO = 1.5
MAX_MEGABYTES = 40
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
BASELINE = "import click, yaml"
CASES = [
    "train.yaml --target docker",
    "train.yaml --site bcm-slurm --nodes 2",
    "train.yaml --target slurm-apptainer --nodes 2",
    "dgx2-resnet --site dgx2",
    "train.yaml --site k8s-gpu-operator --nodes 2",
]
TORCHX = (
    "run --dryrun -s slurm -cfg partition=gpu,time=60 dist.ddp -j 2x8 --gpu 8 "
    "--image nvcr.io/nvidia/pytorch:25.06-py3 --script train.py"
)


def measure(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    variables = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--torchx", help="TorchX's command, to time its dry run too")
    options = parser.parse_args()
    ngcflow = str(Path(sys.executable).with_name("ngcflow"))
    commands = {BASELINE: [sys.executable, "-c", BASELINE]}
    commands |= {case: [ngcflow, "render", *case.split()] for case in CASES}
    if options.torchx:
        commands["TorchX dry run"] = [options.torchx, *TORCHX.split()]

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
        # As in a real project: Kubernetes must then leave out what git ignores.
        Path(folder, "train/.gitignore").write_text("*.log\n*.pt\ncheckpoints/\n")
        Path(folder, "train/last.log").touch()
        # TorchX calls sinfo even in a dry run.
        os.symlink(shutil.which("true") or "", Path(folder, "sinfo"))
        # Interleaved, so that a busy moment slows all alike. The first round only warms the caches.
        rounds = [
            {name: measure(command, folder) for name, command in commands.items()}
            for _ in range(options.rounds + 1)
        ][1:]

    missed = False
    print(f"{'':48}{'ms':>6}{'ratio':>7}{'MB':>6}")
    for name in commands:
        seconds = statistics.median(one[name][0] for one in rounds)
        ratio = statistics.median(one[name][0] / one[BASELINE][0] for one in rounds)
        megabytes = max(one[name][1] for one in rounds)
        over = name in CASES and (ratio > MAX_RATIO or megabytes >= MAX_MEGABYTES)
        missed |= over
        print(f"{name:48}{seconds * 1000:6.0f}{ratio:7.2f}{megabytes:6.0f}{'  missed' * over}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
