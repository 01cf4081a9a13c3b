"""Working from a laptop, through a real sshd."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import output_of, until
from tests.engines.laptop import INSIDE, TWO_FACTORS, Laptop
from tests.engines.launcher import WAITING
from tests.engines.test_pull import while_streaming
from tests.wheels import wheel

COUNTING = (
    "for n in $(seq 300); do echo line $n; done; printf 'half a '; touch /seen/begun$NGCFLOW_INDEX; "
    "until [ -e /seen/go ]; do sleep 0.2; done; echo line; for n in $(seq 301 600); do echo line $n; done"
)
COUNTED = [*(f"line {n}" for n in range(1, 301)), "half a line", *(f"line {n}" for n in range(301, 601))]
WEB_SERVER = 'httpd -f -p "$NGCFLOW_ADDRESS:$NGCFLOW_PORT" -h /code'


@pytest.fixture
def laptop(ngc):
    laptop = Laptop(ngc)
    yield laptop
    laptop.clean_up()


@pytest.fixture
def guarded(ngc):
    """A laptop that is asked for a second factor, and notes each time in the file `asked`."""
    laptop = Laptop(ngc, TWO_FACTORS)
    laptop.write("../ask", f"#!/bin/sh\necho asked >>{INSIDE}/asked; echo second factor").chmod(0o755)
    laptop.env |= {"SSH_ASKPASS": f"{INSIDE}/ask", "SSH_ASKPASS_REQUIRE": "force"}
    yield laptop
    laptop.clean_up()


def slurm_jobs(laptop):
    return output_of(
        "squeue", "--noheader", "--states=all", f"--name={laptop.bench.name}", "--format=%F"
    ).split()


def lines_until(stream, text):
    lines = []
    while not lines or text not in lines[-1]:
        lines.append(stream.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


def rest_of(process, code=0):
    """`communicate` would miss what an earlier `readline` has buffered."""
    stdout, stderr = process.stdout.read(), process.stderr.read()
    assert code in (process.wait(), None), stderr
    return stdout, stderr


def fetched(laptop, address, *options):
    return laptop.output_of(
        "/usr/bin/curl", "--silent", "--fail", "--retry", "20", "--retry-all-errors", *options, address
    )


def taken(laptop, address):
    with suppress(OSError):
        return laptop.listen(int(address.rpartition(":")[2]))


@contextmanager
def sbatch_held(laptop):
    """Gives a site whose sbatch takes the job, and then waits until the block ends."""
    path = laptop.cluster.tool(
        "sbatch",
        f'$real "$@" || exit; [[ $* = *--test-only* ]] && exit; touch {laptop.seen}/taken\n'
        f"until [ -e {laptop.seen}/answer ]; do sleep 0.1; done",
    )["PATH"]
    laptop.site(ssh_python=f"PATH={path} python3")
    yield
    (laptop.seen / "answer").touch()


@on("slurm-apptainer")
def test_from_detect_to_get_with_a_second_factor(guarded, ngc):
    laptop = guarded
    laptop("site", "detect", "--ssh", "mycluster", "--save", "mycluster")
    there = laptop.output_of("ssh", "mycluster", f"ls {INSIDE}; bash -lc 'type ngcflow' 2>&1; true").decode()
    assert ("my project" in there, "ngcflow: not found" in there) == (False, True)
    saved = laptop.root / "home/.config/ngcflow/sites/mycluster.yaml"
    assert "scheduler: slurm" in saved.read_text()

    laptop.write(".gitignore", "data/\n")
    laptop.write("data/big", "stays here")
    script = 'echo "${#TOKEN} $(ls)" >/output/model; echo "CUDA out of memory. $TOKEN"; exit 7'
    laptop.write("train.sh", script)
    workload = laptop.workload(command="bash train.sh", output="runs/{id}", secrets=["TOKEN"])
    ran = laptop("run", workload, "--site", "mycluster", env={"TOKEN": "canary"}, code=7)
    assert ("CUDA out of memory" in ran.stdout, "canary" in ran.stderr) == (True, False)
    assert "files that git ignores are not sent to mycluster: data/." in ran.stderr

    assert laptop("status").stdout == ngc("status").stdout
    assert laptop("logs", "-f", "last").stdout == ran.stdout
    explained = laptop("explain", "last", env={"TOKEN": "canary"}).stdout
    assert ("Cause:" in explained, "canary" in explained) == (True, False)
    job = ngc.job()
    assert laptop("get", "last").stdout == f"{INSIDE}/my project/runs/{job['id']}\n"
    assert (laptop.folder / "runs" / job["id"] / "model").read_text() == "6 runs\ntrain.sh\ntrain.yaml\n"
    assert (laptop.root / "asked").read_text() == "asked\n" * 2  # Once for the bare ssh above.


@on("slurm-apptainer")
def test_a_sweep_whose_upload_submission_and_following_are_cut(laptop):
    data = laptop.write("weights", os.urandom(12 << 20))
    workload = laptop.workload(
        command=f"cp weights /seen/weights$NGCFLOW_INDEX; {COUNTING}", output="runs/{id}"
    )
    with sbatch_held(laptop):
        laptop("status")
        laptop.line.cut_after = laptop.line.sent + laptop.line.received + (8 << 20)
        before = laptop.line.sent
        running = laptop.spawn("run", workload, "--sweep", "N=1,2")
        laptop.await_file("taken")
        assert (laptop.line.cut_after, laptop.line.sent - before < 17 << 20) == (None, True)
        laptop.line.cut()
    shown = lines_until(running.stdout, "line 300")
    laptop.await_count("begun*", 2)
    laptop.line.cut()
    (laptop.seen / "go").touch()
    stdout, stderr = rest_of(running)

    assert (stderr.count("is lost"), stderr.count("Submitted job")) == (3, 1)
    for index in (0, 1):
        assert re.findall(rf"(?m)^\[{index}\] (.*line.*)", shown + stdout) == COUNTED
        assert (laptop.seen / f"weights{index}").read_bytes() == data.read_bytes()
    assert (len(set(slurm_jobs(laptop))), len(laptop.jobs())) == (1, 1)
    folder = Path(laptop("get", "last").stdout.strip()).relative_to(INSIDE)
    assert sorted(os.listdir(laptop.root / folder)) == [".ngcflow-output", "0", "1"]


@thorough
@on("slurm-apptainer")
def test_the_notebook_opens_here_and_what_it_saves_comes_back(laptop):
    """Without a container, as unpacking the image that has JupyterLab would take a minute."""
    laptop.site(runtime="host", setup=[f"export PATH={os.environ['LAB_TORCH']}/bin:$PATH"])
    laptop.write("notes.txt", "from the laptop")
    running = laptop.spawn(
        "run", "jupyter", "--offline", "--gpus", "0", "--set", "ports=", "--set", "ports=18800"
    )
    address = lines_until(running.stderr, "opens here").split()[-1]
    token = re.search(r"token=(\w+)", lines_until(running.stdout, "token="))[1]
    file = f"{address}/api/contents/notes.txt?token={token}"
    assert json.loads(fetched(laptop, file))["content"] == "from the laptop"
    edit = json.dumps({"type": "file", "format": "text", "content": "from the notebook"})
    fetched(laptop, file, "--request", "PUT", "--data", edit)
    laptop("cancel", "last")
    rest_of(running, None)
    laptop("get", "last", "/code/notes.txt")
    assert (laptop.folder / "notes.txt").read_text() == "from the notebook"


@thorough
@on("slurm-apptainer", "docker")
def test_a_port_opens_here_also_after_a_cut(laptop):
    laptop.site(docker={"options": ["--network=host"]})
    content = os.urandom(300_000)
    laptop.write("page", content)
    running = laptop.spawn("run", laptop.workload(command=WEB_SERVER, ports=[18888], live=True))
    address = lines_until(running.stderr, "opens here").split()[-1]
    assert fetched(laptop, f"{address}/page") == content

    running.kill()
    running.communicate()
    laptop.line.cut()
    with until(lambda: taken(laptop, address), "the port to close"):
        other = re.search(r"opens here at (\S+)", laptop("status", "last").stdout)[1]
    assert (other != address, fetched(laptop, f"{other}/page")) == (True, content)
    laptop("cancel", "last")


@thorough
@on("slurm-apptainer")
def test_a_launch_that_was_given_up_is_picked_up_by_the_same_command(laptop):
    workload = laptop.workload(command="echo done")
    with sbatch_held(laptop):
        first = laptop.spawn("run", workload, env={"NGCFLOW_RECONNECT": "0"})
        laptop.await_file("taken")
        laptop.line.cut()
        assert "submits nothing twice" in laptop.finish(first, 4).stderr
    assert "done" in laptop("run", workload).stdout.splitlines()
    assert len(slurm_jobs(laptop)) == 1
    laptop("run", workload, "--detach")
    assert len(slurm_jobs(laptop)) == 2


@thorough
@on("docker", "pbs", "pyxis")
def test_a_job_outlives_its_laptop_and_a_second_one_follows_it(laptop, ngc):
    laptop.site()
    running = laptop.spawn("run", laptop.workload(command=COUNTING, output="out"))
    lines_until(running.stderr, "Running")
    laptop.await_file("begun")
    running.send_signal(signal.SIGHUP)
    running.communicate()
    laptop.line.cut()

    second = Laptop(ngc)
    try:
        second.site()
        following = second.spawn("logs", "-f", "last", "--tail", "2")
        assert lines_until(following.stdout, "line 300").count("\n") <= 2
        second.line.cut()
        (laptop.seen / "go").touch()
        assert rest_of(following)[0].splitlines()[:301] == COUNTED[300:]
        assert second.jobs() == ngc.jobs()
        assert second("get", "last").stdout == f"{INSIDE}/my project/{ngc.bench.name}-{ngc.job()['id']}\n"
    finally:
        second.clean_up()


@thorough
@on("docker", "slurm-apptainer")
def test_a_shell_has_the_terminal_or_the_pipes(laptop):
    laptop.site()
    workload = laptop.workload()
    dialogue = [("", "tty; sleep 100\n"), ("/dev/pts", "\x03"), ("^C", "cat train.yaml; exit 5\n")]
    code, shown = laptop.on_a_terminal(["shell", workload], dialogue)
    assert (code, '"code": "."' in shown) == (5, True)
    data = os.urandom(5 << 20)
    with laptop.write("../input", data).open("rb") as file:
        piped = laptop.spawn("shell", workload, "--", "sh", "-c", "cat >/seen/input; echo taken", stdin=file)
    assert (laptop.finish(piped).stdout, (laptop.seen / "input").read_bytes()) == ("taken\n", data)


@thorough
@on("slurm-apptainer")
def test_ctrl_c_asks_whether_to_cancel(laptop):
    laptop.site()
    arguments = ["run", laptop.workload(command=WAITING)]
    code, shown = laptop.on_a_terminal(arguments, [("begun", "\x03"), ("Cancel job", "y\n")])
    assert (code, "Cancelled job" in shown) == (130, True)
    assert laptop.await_end("last")["state"] == "cancelled"


@thorough
@on("docker", "slurm-apptainer")
def test_a_service_keeps_its_address_after_run(laptop):
    laptop.site(docker={"options": ["--network=host"]})
    laptop.write("health", "up")
    command = 'httpd -f -p "$NGCFLOW_ADDRESS:18080" -h /code'
    address = laptop(
        "run", laptop.workload(command=command, serve={"port": 18080, "health": "/health"})
    ).stdout
    assert (address, fetched(laptop, f"{address.strip()}/health")) == ("http://127.0.0.1:18080\n", b"up")
    laptop("cancel", "last")
    laptop.await_end("last")


@thorough
@on("slurm-apptainer")
def test_a_benchmark_goes_on_through_a_cut_and_its_result_comes_here(laptop):
    laptop.site()
    readings = 'for n in $(seq 30); do echo "global_step: $n images_per_sec: 100.0"; done'
    running = laptop.spawn(
        "bench", "run", laptop.workload(command=f"{WAITING}; {readings}"), "--sweep", "N=1,2"
    )
    laptop.await_file("begun")
    laptop.line.cut()
    (laptop.seen / "go").touch()
    laptop.finish(running)
    result = json.loads((laptop.folder / f"{laptop.bench.name}.bench.json").read_text())
    assert (len(result["points"]), len(slurm_jobs(laptop))) == (2, 2)
    assert "100" in laptop("bench", "parse", "last").stdout


@thorough
@on("slurm-apptainer")
def test_the_commands_about_a_site_print_what_they_do_on_the_login_node(laptop, ngc):
    ngc.use_cache(own=True)
    laptop.site(ssh_python=f"XDG_CACHE_HOME={ngc.env['XDG_CACHE_HOME']} python3")
    for arguments in (["pull", f"{REGISTRY}/base:1"], ["gpus", "--json"], ["cache", "prune", "--dry-run"]):
        assert laptop(*arguments).stdout == ngc(*arguments).stdout
    doctor = ["doctor", "--json", "--on-node", "--image", f"{REGISTRY}/base:1"]
    verdicts = []
    for user in (laptop, ngc):
        checks = json.loads(user(*doctor, code=None).stdout)["checks"]
        verdicts.append([(check["id"], check["status"]) for check in checks])
    assert verdicts[0] == verdicts[1]


@thorough
@on("docker", "slurm-apptainer")
def test_the_laptops_login_pulls_a_private_image(laptop, ngc):
    image = f"127.0.0.1:5001/private/{ngc.bench.name.lower()}:1"
    login = json.dumps({"auths": {"127.0.0.1:5001": {"username": "$oauthtoken", "password": "test-key"}}})
    config = ngc.bench.mkdir("docker") / "config.json"
    config.write_text(login)
    label = f"--label=for={ngc.bench.name}"
    output_of(
        "crane", "mutate", f"{REGISTRY}/base:1", label, "-t", image, env={"DOCKER_CONFIG": str(config.parent)}
    )
    config.unlink()

    laptop.site()
    workload = laptop.workload(image=image, command="echo done")
    laptop("run", workload, code=125)
    laptop.write("../home/.docker/config.json", login)
    assert "done" in laptop("run", workload).stdout.splitlines()
    assert subprocess.run(["grep", "-rq", "test-key", ngc.folder]).returncode == 1


@thorough
@on("slurm-apptainer")
def test_twenty_launches_at_once_each_run_their_own_code_and_ask_once(guarded):
    laptop = guarded
    laptop.site(runtime="host")
    launches = []
    for number in range(20):
        laptop.write(f"{number}/which", str(number))
        workload = laptop.workload(f"{number}/w.yaml", command=f"cp which {laptop.seen}/{number}", mounts=[])
        launches.append(laptop.spawn("run", workload, "--detach"))
    assert len({laptop.finish(launch).stdout for launch in launches}) == 20
    until(lambda: all(job["state"] == "succeeded" for job in laptop.jobs()), "the jobs")
    assert [(laptop.seen / str(number)).read_text() for number in range(20)] == list(map(str, range(20)))
    assert (laptop.root / "asked").read_text() == "asked\n"


@thorough
@on("slurm-apptainer")
def test_status_does_not_wait_for_a_host_that_never_answers(laptop):
    laptop.site()
    job_id = laptop.detach(command="true")
    laptop.site("silent", ssh="ssh://127.0.0.1:2200")
    with laptop.listen(2200):
        listed = laptop("status")
    assert (job_id in listed.stdout, "cannot reach ssh://127.0.0.1:2200" in listed.stderr) == (True, True)


@thorough
@on("docker")
def test_get_goes_on_after_a_cut(laptop):
    laptop.site()
    laptop(
        "run",
        laptop.workload(command="head -c 40000000 /dev/urandom | tee /seen/big >/output/big", output="out"),
    )
    before = laptop.line.received
    laptop.line.cut_after = laptop.line.sent + before + 25_000_000
    assert "is lost" in laptop("get", "last").stderr
    assert (laptop.folder / "out/big").read_bytes() == (laptop.seen / "big").read_bytes()
    assert laptop.line.received - before < 45_000_000


@thorough
@on("docker")
def test_following_outlasts_a_line_that_only_goes_silent(laptop):
    """As after a sleep, neither end is told."""
    laptop.site()
    running = laptop.spawn("run", laptop.workload(command=COUNTING))
    shown = lines_until(running.stdout, "line 300")
    laptop.line.delay = 3600
    (laptop.seen / "go").touch()
    lines_until(running.stderr, "is lost")
    laptop.line.delay = 0
    assert re.findall(r"(?m)^.*line.*", shown + rest_of(running)[0]) == COUNTED


@thorough
@on("slurm-apptainer")
def test_ctrl_c_during_the_submission_cancels_the_job(laptop):
    with sbatch_held(laptop):
        running = laptop.spawn("run", laptop.workload(command=WAITING))
        laptop.await_file("taken")
        running.send_signal(signal.SIGINT)
        until(lambda: list(laptop.cluster.folder.glob("state/ngcflow/ssh/journals/*/interrupts")), "Ctrl-C")
    assert "Cancelled job" in laptop.finish(running, 130).stderr
    assert laptop.await_end("last")["state"] == "cancelled"


@thorough
@on("docker")
def test_ssh_asks_its_questions_on_the_terminal(guarded):
    guarded.site()
    guarded.env["SSH_ASKPASS_REQUIRE"] = "never"
    guarded.write("../home/.ssh/known_hosts", "")
    assert "Host key verification failed" in guarded("status", code=3).stderr
    assert guarded.on_a_terminal(["status"], [("(yes/no", "\x03")])[0] == 130
    code, shown = guarded.on_a_terminal(["status"], [("(yes/no", "yes\n"), ("passphrase", "second factor\n")])
    assert (code, "no jobs yet" in shown) == (0, True)
    assert guarded.jobs() == []


@thorough
@on("docker", "slurm-docker")
def test_packages_are_installed_from_the_laptops_requirements_and_wheels(laptop, ngc):
    laptop.site(package_cache=str(ngc.folder / "packages"))
    wheel(laptop.folder / "wheels", "extra")
    laptop.write("requirements.txt", "./wheels/extra-1.0-py3-none-any.whl\n")
    command = "python -c 'import extra; print(\"extra is\", extra.VERSION)'"
    workload = laptop.workload(image=f"{REGISTRY}/torch:1", pip="requirements.txt", command=command)
    for is_first in (True, False):
        ran = laptop("run", workload)
        assert ("extra is 1.0" in ran.stdout, "Installing" in ran.stderr) == (True, is_first)


@thorough
@on("slurm-apptainer")
@pytest.mark.parametrize(("pull_on", "is_a_mac"), [("login", False), ("login", True), ("compute", True)])
def test_the_copy_that_was_brought_streams_a_pull(laptop, ngc, pull_on, is_a_mac):
    path = while_streaming(ngc, f"touch {ngc.seen}/streamed")["PATH"]
    ngc.use_cache(own=True)
    laptop.site(
        pull_on=pull_on,
        setup=[f"export PATH={path}"],
        ssh_python=f"XDG_CACHE_HOME={ngc.env['XDG_CACHE_HOME']} python3",
    )
    laptop("status")
    (copy,) = ngc.folder.glob("cache/ngcflow/ssh/*")
    if is_a_mac:  # No compiled library comes from one.
        for library in ("isal", "backports", "hyperscan"):
            shutil.rmtree(copy / library)
    ran = laptop("run", laptop.workload(command="echo done"))
    assert ("done" in ran.stdout.splitlines(), (ngc.seen / "streamed").exists()) == (True, True)
    assert "slower" not in ran.stderr


@thorough
@on("slurm-apptainer")
@pytest.mark.parametrize("is_taken", [True, False])
def test_a_launch_that_is_killed_in_sbatch_is_not_submitted_twice(laptop, is_taken):
    steps = ['$real "$@"', "kill -KILL $PPID"]
    if not is_taken:
        steps = ["kill -KILL $PPID", f"until [ -e {laptop.seen}/answer ]; do sleep 0.1; done", '$real "$@"']
    script = "\n".join(['[[ $* != *--test-only* ]] || exec $real "$@"', *steps])
    laptop.site(ssh_python=f"PATH={laptop.cluster.tool('sbatch', script)['PATH']} python3")
    workload = laptop.workload(command="echo done")
    if not is_taken:
        assert "not yet certain" in laptop("run", workload, code=4).stderr
        (laptop.seen / "answer").touch()
        until(lambda: slurm_jobs(laptop), "the job")
    assert "done" in laptop("run", workload).stdout.splitlines()
    assert len(slurm_jobs(laptop)) == 1


@thorough
@on("docker")
def test_a_containers_stderr_stays_apart_through_a_cut(laptop):
    laptop.site()
    running = laptop.spawn("run", laptop.workload(command=f"echo before >&2; {COUNTING}; echo after >&2"))
    shown = lines_until(running.stdout, "line 300")
    said = lines_until(running.stderr, "before")
    laptop.line.cut()
    (laptop.seen / "go").touch()
    stdout, stderr = rest_of(running)
    assert re.findall(r"(?m)^.*(?:line|before|after).*", shown + stdout) == COUNTED
    assert re.findall(r"(?m)^(?:before|after)$", said + stderr) == ["before", "after"]
