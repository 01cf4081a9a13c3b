"""The tutorial does what it says. `.ci/check-install` also runs its first step, which installs."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT, needs_bash
from tests.test_manual import blocks

TUTORIAL = ROOT / "docs/tutorial.md"


@needs_bash
def test_from_the_first_file_to_a_measured_job():
    _install, *steps = blocks(TUTORIAL, "sh")
    command = f'ngcflow() {{ PYTHONPATH="{ROOT}" "{sys.executable}" -m ngcflow "$@"; }}\n'
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = command + "".join(steps)
    done = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    expected = [
        r"first +succeeded",
        "exit code 2",
        r"Cause: .*\[command-not-found\]",
        r"BATCH_SIZE=32 +[\d,.]+ +images/s \(CPU\)",
        "#SBATCH --gres=gpu:1",
        "kind: Job",
        "exit code 1",
        "nvcr.io/nvidia/pytorch:22.12-py3",
    ]
    assert re.search("(?s)" + ".*".join(expected), done.stdout), done.stdout
    assert "<svg" not in done.stdout  # The manifest carries the code, and not the results.
    assert "<svg" in Path("first/report.html").read_text()
