"""The first steps in the manual, word for word, with a test image in place of NGC's."""

import subprocess
from pathlib import Path

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import as_caller
from tests.engines.laptop import Laptop
from tests.engines.launcher import NGCFLOW
from tests.helpers import IMAGE, ROOT
from tests.test_manual import blocks, commands_in

PAGE = ROOT / "docs/researchers.md"


@on("slurm-apptainer")
def test_from_a_new_cluster_to_a_finished_job(ngc):
    workload = blocks(PAGE, "yaml")[0].replace(IMAGE, f"{REGISTRY}/base:1").replace("gpus: 8", "gpus: 1")
    (ngc.folder / "workload.yaml").write_text(workload.replace("torchrun", "echo trained by"))
    ngc.bench.mkdir("data")
    tour = next(block for block in blocks(PAGE, "sh") if "site detect" in block)
    env = {**ngc.env, "NGCFLOW_SITE": "", "XDG_CONFIG_HOME": str(ngc.folder / "config")}
    script = f"PATH={Path(NGCFLOW).parent}:$PATH\n{tour}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # With -e, bash ends with the exit code of the first command that fails.
    done = ngc.finish(as_caller(["bash", "-ec", script], ngc.folder, env, **pipes), code=0)
    assert "#SBATCH --nodes=2" in done.stdout
    (log,) = ngc.folder.glob("runs/workload-*/job.log")
    assert log.read_text().count("trained by train.py") == 2
    assert "There is nothing to explain." in done.stdout


@thorough
@on("slurm-apptainer")
def test_from_a_laptop_to_a_measured_job(ngc):
    readme = ROOT / "README.md"
    workload = blocks(readme, "yaml")[0].replace(IMAGE, f"{REGISTRY}/base:1").replace("gpus: 8", "gpus: 1")
    tour = next(block for block in blocks(readme, "sh") if "site detect" in block)
    laptop = Laptop(ngc)
    try:
        laptop.write("train.yaml", workload.replace("torchrun", "sh"))
        laptop.write("train.py", """for n in 1 2 3 4 5; do echo 'ngcflow-bench: {"rate": 100}'; done""")
        *_, measured = [laptop(*words) for words in commands_in(tour)]
        assert len(list(laptop.folder.glob("runs/train-*/job.log"))) == 1
    finally:
        laptop.clean_up()
    assert [line.split()[:2] for line in measured.stdout.splitlines()[1:]] == [
        ["nodes=1", "100.0"],
        ["nodes=2", "100.0"],
    ]
