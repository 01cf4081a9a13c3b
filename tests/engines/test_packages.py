"""The field pip, in the one image of the lab that has Python."""

from tests.engines.conftest import REGISTRY, on, thorough
from tests.wheels import wheel

TORCH = f"{REGISTRY}/torch:1"
NO_INDEX = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels"}
SHOW = "python -c 'import extra; print(\"extra is\", extra.VERSION)'"
WORKER = """
import extra, platformdirs, torch
print("worker", extra.VERSION, platformdirs.VERSION, torch.__file__.startswith("/ngcflow/"))
"""


@thorough
@on("docker")
def test_packages_reach_torchruns_workers(ngc):
    ngc.use_cache(own=True)
    wheel(ngc.folder / "wheels", "extra", requires=["torch"])
    wheel(ngc.folder / "wheels", "platformdirs", "99.0")
    (ngc.folder / "requirements.txt").write_text("extra\nplatformdirs>=99\n")
    (ngc.seen / "train.py").write_text(WORKER)
    command = "torchrun --nproc-per-node 2 /seen/train.py; ! touch /ngcflow/packages/new"
    file = ngc.workload(image=TORCH, pip="requirements.txt", command=command)
    assert ngc("run", file, env=NO_INDEX).stdout.count("worker 1.0 99.0 False") == 2


@on("docker")
def test_packages_reach_a_shell_and_repeat_after_a_prune(ngc):
    ngc.use_cache(own=True)
    wheel(ngc.folder / "wheels", "extra", scripts="extra-tool = extra:main")
    (ngc.folder / "requirements.txt").write_text("extra\n")
    file = ngc.workload(image=TORCH, pip="requirements.txt", command="true")
    ngc("run", file, env=NO_INDEX)
    shell = ngc("shell", file, "--", "extra-tool", env=NO_INDEX)
    assert shell.stdout.endswith("1.0\n")
    assert "Installing" not in shell.stderr

    wheel(ngc.folder / "wheels", "extra", "2.0")
    (ngc.folder / "requirements.txt").write_text("extra>=2\n")
    ngc("cache", "prune", "--unused-for", "0")
    again = ngc("run", "--repeat", "last", "--", "extra-tool", env=NO_INDEX)
    assert "Installing" in again.stderr
    assert again.stdout.endswith("1.0\n")


@on("docker")
def test_a_requirement_that_would_replace_torch_fails_before_the_start(ngc):
    wheel(ngc.folder / "wheels", "torch", "99.0")
    wheel(ngc.folder / "wheels", "extra", requires=["torch>=99"])
    done = ngc("run", ngc.workload(image=TORCH, pip=["extra"], command=SHOW), env=NO_INDEX, code=125)
    assert "extra 1.0 depends on torch>=99: that would replace torch" in done.stderr
    assert ngc.jobs() == []


@on("docker")
def test_an_image_without_python_is_told_so(ngc):
    assert "no Python" in ngc("run", ngc.workload(pip=["extra"], command="true"), code=125).stderr


@thorough
@on("slurm-docker")
def test_a_node_installs_where_the_site_says_so(ngc):
    wheel(ngc.folder / "wheels", "extra")
    ngc.site(pull_on="compute", package_cache=str(ngc.folder / "packages"))
    done = ngc("run", ngc.workload(image=TORCH, pip=["extra"], command=SHOW), env=NO_INDEX)
    assert "Installing the packages on a compute node" in done.stderr
    assert "extra is 1.0" in done.stdout
