"""pull, and the image cache."""

import json
import os
import pwd
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.engines.conftest import REGISTRY, on
from tests.engines.drivers import CALLER, output_of, until

BASE = f"{REGISTRY}/base:1"
STREAMING = '[[ $1 != - ]] || {{ {action}; }}; exec $real "$@"'


def while_streaming(ngc, action):
    """Puts a mksquashfs that seems the newest in front of the others."""
    return ngc.tool(
        "mksquashfs", "[[ $1 != -version ]] || exec echo version 9.0\n" + STREAMING.format(action=action)
    )


def count_pulls(ngc):
    ngc.env |= while_streaming(ngc, f"echo >>{ngc.seen}/pulls")
    return lambda: len((ngc.seen / "pulls").read_text().splitlines())


def cached(ngc):
    return json.loads(ngc("cache", "list", "--json").stdout)["images"]


@on("pyxis", more=["apptainer"])
def test_eight_launches_pull_once_and_a_later_one_not_at_all(ngc):
    pulls, workload = count_pulls(ngc), ngc.workload(command=["probe"])
    for process in [ngc.spawn("run", workload) for _ in range(8)]:
        ngc.finish(process)
    assert "identified only by its tag" in ngc("run", workload, "--offline").stderr
    assert (pulls(), len(ngc.bench.records()), len({job["id"] for job in ngc.jobs()})) == (1, 9, 9)
    (image,) = cached(ngc)
    assert image["source"] == f"{BASE}@{output_of('crane', 'digest', BASE)}"
    assert (image["private"], image["usable"], len(image["links"])) == (False, True, 1)


@on("slurm-apptainer")
def test_launches_that_meet_at_the_pull_keep_to_max_queued(ngc):
    ngc.site(max_queued=2)
    env = while_streaming(ngc, f"until [ -e {ngc.seen}/go ]; do sleep 0.1; done")
    workload = ngc.workload(command="true", slurm={"options": ["--hold"]})
    launches = [ngc.spawn("run", workload, "--detach", env=env) for _ in range(4)]
    for launch in launches:
        assert any(line.startswith("Pulling") for line in launch.stderr)
    (ngc.seen / "go").touch()
    assert sorted(ngc.finish(launch, None).returncode for launch in launches) == [0, 0, 125, 125]
    assert len(output_of("squeue", "--noheader", f"--name={ngc.bench.name}").splitlines()) == 2


@on("apptainer", "enroot")
def test_a_killed_pull_leaves_nothing_that_is_used(ngc):
    stall = f'$real "$@"; touch {ngc.seen}/stalled; sleep 600'
    process = ngc.spawn("pull", BASE, env=while_streaming(ngc, stall))
    ngc.await_file("stalled")
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert (cached(ngc), ngc.jobs(), list(ngc.folder.glob("state/ngcflow/tmp.*"))) == ([], [], [])
    ngc("run", ngc.workload(command=["probe"]))
    assert (len(ngc.bench.records()), list(ngc.cache.glob("*.part.*"))) == (1, [])


@on("enroot", more=["apptainer"])
def test_an_image_that_was_cut_off_is_made_again(ngc):
    path = Path(ngc("pull", BASE).stdout.strip())
    size = path.stat().st_size
    os.truncate(path, size // 2)
    assert [image["usable"] for image in cached(ngc)] == [False]
    ngc("run", ngc.workload(command=["probe"]))
    (image,) = cached(ngc)
    assert (image["usable"], image["size"] > size // 2, len(image["links"])) == (True, True, 1)


@pytest.fixture
def small_disk(ngc):
    folder = ngc.bench.mkdir("small")
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size=64k,uid={CALLER.pw_uid}", "tmpfs", folder], check=True
    )
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@on("slurm-apptainer")
def test_a_full_disk_starts_nothing_and_leaves_nothing(ngc, small_disk):
    workload = ngc.workload(command=["probe"])
    ngc.site(image_cache=str(small_disk))
    assert "the image needs about" in ngc("run", workload, code=125).stderr
    assert [path.name for path in small_disk.iterdir() if path.suffix != ".lock"] == []

    ngc.site()
    ngc("pull", workload)
    subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/filler"], capture_output=True)
    full = {"XDG_STATE_HOME": str(small_disk)}
    assert "Nothing was submitted" in ngc("run", workload, env=full, code=125).stderr
    assert ngc.jobs(env=full) == []
    assert ngc.bench.name not in output_of("squeue", "--states=all", "--format=%j")


@pytest.fixture
def private_image(ngc):
    """In the guarded registry, with the caller's login where `docker login` leaves it."""
    name, config = f"127.0.0.1:5001/private/{ngc.bench.name.lower()}:1", ngc.bench.mkdir("docker")
    login = {"username": "$oauthtoken", "password": "test-key"}
    (config / "config.json").write_text(json.dumps({"auths": {"127.0.0.1:5001": login}}))
    output_of(
        "crane",
        "mutate",
        BASE,
        "--label",
        f"for={ngc.bench.name}",
        "-t",
        name,
        env={"DOCKER_CONFIG": str(config)},
    )
    # Where no runtime but Podman looks, so ngcflow must hand it over.
    (ngc.bench.mkdir("config/containers") / "auth.json").write_text((config / "config.json").read_text())
    return name


@on("docker", "apptainer", "pyxis", more=["podman", "enroot", "pbs"])
def test_a_key_reaches_the_pull_and_makes_the_file_private(ngc, private_image):
    workload = ngc.workload(image=private_image, command=["probe"])
    assert "needs a login" in ngc("run", workload, code=125).stderr
    if ngc.bench.engine in ("pyxis", "pbs"):
        ngc.site(pull_on="compute")
    done = ngc("run", workload, env={"XDG_CONFIG_HOME": str(ngc.folder / "config")})
    assert ngc.bench.record().uid == CALLER.pw_uid
    assert "test-key" not in done.stdout + done.stderr
    assert subprocess.run(["grep", "-r", "test-key", ngc.folder / "state"]).returncode == 1
    assert all(image["private"] for image in cached(ngc))


@on("pyxis", "pbs")
def test_a_login_node_without_the_runtime_has_a_compute_node_pull(ngc):
    ngc.site(pull_on="compute")
    done = ngc("pull", BASE)
    assert "on a compute node" in done.stderr
    assert [image["path"] for image in cached(ngc)] == [done.stdout.strip()]


@on("pyxis", "pbs")
def test_a_job_waits_for_a_pull_that_has_many_cpus_and_no_gpu(ngc):
    seen = f"{ngc.seen}/pull; until [ -e {ngc.seen}/go ]; do sleep 0.1; done"
    wrapper = while_streaming(ngc, f'echo "${{SLURM_CPUS_PER_TASK-$NCPUS}} ${{SLURM_JOB_GPUS-}}" >>{seen}')
    ngc.site(pull_on="compute", setup=[f"export PATH={wrapper['PATH']}"])
    ids = [ngc.detach(command=["probe"], gpus=1) for _ in range(2)]
    ngc.await_file("pull")
    assert ["which pulls its image" in job["reason"] for job in ngc.jobs()] == [True, True]
    (ngc.seen / "go").touch()
    assert [ngc.await_end(job_id)["state"] for job_id in ids] == ["succeeded"] * 2
    (cpus,) = (ngc.seen / "pull").read_text().split()
    assert int(cpus) > 1


@on("slurm-apptainer")
def test_a_job_whose_pull_fails_never_starts_and_says_where_to_look(ngc):
    wrapper = while_streaming(ngc, "echo Disk quota exceeded; exit 1")
    ngc.site(pull_on="compute", setup=[f"export PATH={wrapper['PATH']}"])
    said = ngc("run", ngc.workload(command=["probe"]), code=None).stderr
    pull = re.search(r"in job (\S+)\.", said)[1]
    assert (ngc.bench.records(), f"ngcflow logs {pull}" in said or "Disk quota" in said) == ([], True)
    assert "cannot write the image: Disk quota exceeded" in ngc("logs", pull).stdout


@on("apptainer", "enroot")
def test_without_a_new_mksquashfs_the_runtime_pulls(ngc):
    env = while_streaming(ngc, "echo invalid option -tar; exit 1")
    done = ngc("run", ngc.workload(command=["probe"]), env=env)
    assert ("which is slower" in done.stderr, len(ngc.bench.records())) == (True, 1)


@on("apptainer", more=["enroot"])
def test_a_local_docker_build_can_be_cached_and_is_replaced_by_a_newer_one(ngc):
    name, context = f"mine-{ngc.bench.name.lower()}:1", ngc.bench.mkdir("context")
    for version in "12":
        (context / "Dockerfile").write_text(f"FROM {BASE}\nENV BUILD={version}\n")
        output_of("docker", "build", "--quiet", "--tag", name, context, env={"DOCKER_BUILDKIT": "0"})
        ngc("pull", name, "--from-docker")
        done = ngc("run", ngc.workload(image=name, command="echo build $BUILD"))
        assert (done.stdout, "note" in done.stderr) == (f"build {version}\n", False)
    ngc.site(runtime="docker", ulimits={})
    assert ngc("run", "w.yaml").stdout == "build 2\n"


@on("apptainer")
def test_only_a_trusted_owners_file_is_used(ngc):
    pulls, workload = count_pulls(ngc), ngc.workload(command=["true"])
    shared = ngc.bench.mkdir("shared")
    ngc.site(image_cache=str(shared))
    path = Path(ngc("pull", workload).stdout.strip())
    os.chown(path, pwd.getpwnam("daemon").pw_uid, -1)
    ngc.site(image_cache=str(shared), cache_owners=["daemon"])
    ngc("run", workload)
    assert pulls() == 1
    assert "0 images removed" in ngc("cache", "prune", "--unused-for", "0").stderr
    path.chmod(0o664)
    ngc("run", workload)
    assert (pulls(), sorted(image["usable"] for image in cached(ngc))) == (2, [False, True])


@on("apptainer")
def test_prune_keeps_what_is_recent_or_needed(ngc):
    from tests.engines.launcher import WAITING

    job_id = ngc.detach(command=WAITING)
    ngc("pull", f"{REGISTRY}/program:1")
    assert "0 images removed" in ngc("cache", "prune").stderr
    assert "program:1" in ngc("cache", "prune", "--unused-for", "0").stdout
    assert [image["source"].partition("@")[0] for image in cached(ngc)] == [BASE]
    (ngc.seen / "go").touch()
    ngc.await_end(job_id)
    until(lambda: ngc("cache", "prune", "--unused-for", "0") and not cached(ngc), "the prune")
    assert [path for path in ngc.cache.iterdir() if path.suffix != ".lock"] == []
