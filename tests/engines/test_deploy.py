"""`deploy` on the real kubelet. Each test has its own namespace, whose services `status` lists."""

import json
import os
import shlex
import shutil
import signal
import socket
import threading
import urllib.request
from contextlib import contextmanager

import pytest

from tests.engines import operators
from tests.engines.conftest import EVERYTHING, REGISTRY, on, thorough
from tests.engines.drivers import PATIENCE, until
from tests.engines.laptop import Laptop
from tests.engines.operators import create, get, kubectl, made, set_status

pytestmark = on("k8s")
# Like most simple servers, it drops its open requests at SIGTERM.
SERVER = """
import http.server, os, time

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/held":
            open("/seen/held", "w").close()
            while not os.path.exists("/seen/release"):
                time.sleep(0.1)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(VERSION.encode())

    def log_message(self, *arguments):
        pass

print("serving", VERSION, flush=True)
http.server.ThreadingHTTPServer(("", int(os.environ.get("P", 8000))), Handler).serve_forever()
"""
# On a loaded machine, kube-proxy may hear of a pod's end only after the pause that the pod gets for that.
UNTIL_IT_IS_QUIET = """
import http.server, os, signal, time

def stop(*arguments):
    http.server.HTTPServer.service_actions = exit_if_quiet

def exit_if_quiet(server):
    if time.monotonic() > last_request + 3:
        os._exit(0)

def verify_request(*arguments):
    global last_request
    last_request = time.monotonic()
    return True

last_request = 0
http.server.HTTPServer.verify_request = verify_request
signal.signal(signal.SIGTERM, stop)
"""
# The launcher would take a whole traceback for ngcflow's own.
BROKEN = "import sys; sys.tracebacklimit = 0; import no_such_module"


class Service:
    def __init__(self, ngc):
        self.ngc = ngc
        self.name = ngc.bench.name
        self.namespace = f"--namespace={self.name}"
        self.code = ngc.bench.mkdir("app")
        self.elsewhere = {"XDG_STATE_HOME": str(ngc.folder / "elsewhere")}

    def write(self, program, **fields):
        if program.startswith("v"):
            program = f"VERSION = {program!r}\n{SERVER}"
        (self.code / "server.py").write_text(program)
        usual = {"image": f"{REGISTRY}/python:1", "code": "app", "command": ["python3", "server.py"]}
        return self.ngc.workload(**{**usual, "serve": {"health": "/", "startup": "10m"}, **fields})

    def deploy(self, program, *flags, code=0, env=None, **fields):
        done = self.ngc("deploy", self.write(program, **fields), "--json", *flags, code=code, env=env)
        return json.loads(done.stdout or "{}") | {"said": done.stderr}

    def get(self, *arguments):
        return get(self.namespace, *arguments)

    def pods(self):
        return sorted(pod["metadata"]["name"] for pod in self.get("pods")["items"])

    def client(self):
        address = self.get("service", self.name)["spec"]["clusterIP"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return lambda path="/": opener.open(f"http://{address}:8000{path}", timeout=PATIENCE).read().decode()

    def await_answer(self, wanted):
        ask = self.client()
        until(lambda: answer_or_error(ask) == wanted, wanted)

    def limit_gpus(self, count):
        hard = {"requests.nvidia.com/gpu": count}
        create(made("ResourceQuota", "gpus", namespace=self.name, spec={"hard": hard}))
        until(lambda: self.get("resourcequota", "gpus")["status"].get("used"), "the quota")


@pytest.fixture
def service(ngc):
    create(made("Namespace", ngc.bench.name))
    ngc.site(kubernetes={"namespace": ngc.bench.name})
    yield Service(ngc)
    (ngc.seen / "release").touch()
    kubectl("delete", "namespace", ngc.bench.name, "--wait=false")


def answer_or_error(ask, path="/"):
    try:
        return ask(path)
    except Exception as error:
        return repr(error)


@contextmanager
def constant_requests(ask):
    answers = []
    stop = threading.Event()

    def keep_asking():
        while not stop.wait(0.05):
            answers.append(answer_or_error(ask))

    thread = threading.Thread(target=keep_asking, daemon=True)
    thread.start()
    try:
        yield answers
    finally:
        stop.set()
        thread.join()


def test_no_request_fails_through_a_good_and_a_bad_update(service, ngc):
    patience = "" if EVERYTHING else UNTIL_IT_IS_QUIET
    first = service.deploy(f"{patience}VERSION = 'v1'\n{SERVER}")
    assert (first["outcome"], first["address"]) == (
        "created",
        f"http://{service.name}.{service.name}.svc:8000",
    )
    assert "python:1@sha256:" in first["image"]
    service.await_answer("v1")

    with constant_requests(service.client()) as answers:
        good = service.deploy("v2")
        pods = service.pods()
        bad = service.deploy(BROKEN, code=125)
        after_it = len(answers)
        until(lambda: len(answers) > after_it + 5, "more requests")
    assert set(answers) == {"v1", "v2"}
    assert set(answers[after_it:]) == {"v2"}
    assert (good["outcome"], good["address"]) == ("updated", first["address"])
    assert (bad["outcome"], bad["rolled_back"], bad["healthy"], bad["id"]) == (
        "failed",
        True,
        True,
        good["id"],
    )
    assert "No module named 'no_such_module'" in bad["said"]

    # Another machine has no record of any of it.
    again = service.deploy("v2", env=service.elsewhere)
    assert again["outcome"] == "unchanged"
    assert set(service.pods()) & set(pods)
    ngc("cancel", service.name, env=service.elsewhere)
    assert (
        service.get("deployments,services,configmaps", "--selector=app.kubernetes.io/managed-by")["items"]
        == []
    )
    assert [job["state"] for job in ngc.jobs()] == ["cancelled", "cancelled", "failed"]


@thorough
@pytest.mark.parametrize("host_paths", [True, False])
def test_only_a_change_changes_anything(service, ngc, host_paths):
    fields = {"gpus": 1, "mounts": None, "user": "1000:1000"}
    if host_paths:
        fields = {"gpus": 1, "output": "app/runs/{id}"}
    ngc.site(kubernetes={"namespace": service.name, "host_paths": host_paths})
    first = service.deploy("v1", **fields)
    before = service.get("deployment", service.name)["metadata"]["generation"], service.pods()
    again = service.deploy("v1", **fields)
    assert (again["outcome"], again["id"]) == ("unchanged", first["id"])
    assert not host_paths or os.listdir(ngc.job()["output"])
    assert (service.get("deployment", service.name)["metadata"]["generation"], service.pods()) == before

    for replicas, scalers in (("2", 0), ("1..3", 1), ("1", 0)):
        assert service.deploy("v1", "--set", f"serve.replicas={replicas}", **fields)["outcome"] == "updated"
        assert len(service.get("hpa")["items"]) == scalers
        assert len(service.get("replicasets")["items"]) == 1
    assert service.get("deployment", service.name)["spec"]["replicas"] == 1
    for version in ("v2", "v3"):
        service.deploy(version, **fields)
    assert len(service.get("configmaps", "--selector=app.kubernetes.io/managed-by")["items"]) == (
        0 if host_paths else 2
    )


@thorough
def test_a_request_that_is_open_at_an_update_is_answered(service, ngc):
    service.deploy("v1")
    service.await_answer("v1")
    held = []
    thread = threading.Thread(
        target=lambda: held.append(answer_or_error(service.client(), "/held")), daemon=True
    )
    thread.start()
    ngc.await_file("held")
    update = ngc.spawn("deploy", service.write("v2"))
    assert any("answering its last requests" in line for line in update.stderr)
    thread.join(17)  # Past the pause that every pod gets.
    (ngc.seen / "release").touch()
    thread.join()
    assert held == ["v1"]
    ngc.finish(update)


@thorough
def test_with_no_spare_gpu_it_says_so_and_the_old_version_returns(service):
    service.limit_gpus(1)
    service.deploy("v1", gpus=1)
    bad = service.deploy(BROKEN, gpus=1, code=125)
    assert "the service is down until" in bad["said"].partition("Updating service")[0]
    assert (bad["rolled_back"], bad["healthy"]) == (True, True)
    assert "No module named 'no_such_module'" in bad["said"].partition("Cause:")[2]
    assert "no_such_module" in service.ngc("logs", "last").stdout
    service.await_answer("v1")
    assert service.deploy("v2", gpus=1)["outcome"] == "updated"
    service.await_answer("v2")
    assert service.deploy("v2", gpus=1)["outcome"] == "unchanged"


@thorough
@pytest.mark.parametrize("sees_the_nodes", [True, False])
def test_on_the_hosts_network_the_old_pod_gives_up_its_port(service, ngc, sees_the_nodes):
    with socket.create_server(("", 0)) as listener:
        port = listener.getsockname()[1]
    on_the_host = {"patch": {"spec": {"template": {"spec": {"hostNetwork": True}}}}}
    fields = {"kubernetes": on_the_host, "serve": {"port": port, "health": "/"}}
    env = None
    if not sees_the_nodes:
        forbid = "[[ $* != *--all-namespaces* ]] || { echo 'Error from server (Forbidden)' >&2; exit 1; }"
        env = ngc.tool("kubectl", f'{forbid}; exec $real "$@"')
    service.deploy("v1", f"--set=env.P={port}", **fields)
    before, _, after = service.deploy("v2", f"--set=env.P={port}", env=env, **fields)["said"].partition(
        "Updating service"
    )
    assert "an old one stops first" in (before if sees_the_nodes else after)
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}").read() == b"v2"


@thorough
def test_through_ssh_a_bad_update_is_rolled_back_though_the_line_is_cut(service, ngc):
    laptop = Laptop(ngc)
    try:
        variables = [f"{name}={os.environ[name]}" for name in ("PATH", "KUBECONFIG", "KUBECACHEDIR")]
        laptop.site(ssh_python=shlex.join(["env", *variables, "/usr/bin/python3"]))
        workload = laptop.workload(
            image=f"{REGISTRY}/python:1",
            user="caller",
            command=["python3", "server.py"],
            serve={"health": "/"},
        )
        laptop.write("server.py", f"VERSION = 'v1'\n{SERVER}")
        assert laptop("deploy", workload).stdout == f"http://{service.name}.{service.name}.svc:8000\n"
        assert "is unchanged" in laptop("deploy", workload).stderr
        laptop.write("server.py", BROKEN)
        update = laptop.spawn("deploy", workload)
        assert any(line.startswith("Updating") for line in update.stderr)
        laptop.line.cut()
        assert "Its old version serves" in laptop.finish(update, 125).stderr

        shutil.rmtree(ngc.folder / "state/ngcflow/jobs")
        assert "serving v1" in laptop("logs", service.name).stdout
        laptop("cancel", service.name)
        assert service.get("deployments")["items"] == []
    finally:
        laptop.clean_up()


@thorough
def test_large_code_is_deployed_and_that_of_a_pod_that_cannot_be_prepared_is_deleted(service, ngc):
    ngc.site(kubernetes={"namespace": service.name, "host_paths": False})
    fields = {"mounts": None, "user": "1000:1000"}
    (service.code / "table.bin").write_bytes(os.urandom(2_500_000))
    service.deploy("v1", **fields)
    assert service.deploy("v1", env=service.elsewhere, **fields)["outcome"] == "unchanged"
    parts = kubectl("get", "configmaps", service.namespace, "--output=name").stdout

    check = {"name": "check", "image": f"{REGISTRY}/base:1", "command": ["false"]}
    failing = {"spec": {"template": {"spec": {"initContainers": [check]}}}}
    bad = service.deploy("v2", code=125, kubernetes={"patch": failing}, **fields)
    assert "its init container check keeps failing" in bad["reason"]
    assert kubectl("get", "configmaps", service.namespace, "--output=name").stdout == parts
    service.await_answer("v1")


@thorough
def test_a_server_that_exits_after_it_was_healthy_is_rolled_back(service, ngc):
    service.deploy("v1")
    service.await_answer("v1")
    # An open request keeps the old pod, and so the update, from ending.
    threading.Thread(target=answer_or_error, args=(service.client(), "/held"), daemon=True).start()
    ngc.await_file("held")
    exits_once = """
import os, threading, time

def exit_when_told():
    while not os.path.exists("/seen/exit"):
        time.sleep(0.1)
    os.remove("/seen/exit")
    os._exit(1)

threading.Thread(target=exit_when_told).start()
VERSION = "v2"
"""
    update = ngc.spawn("deploy", service.write(exits_once + SERVER))
    assert any("answering its last requests" in line for line in update.stderr)
    (ngc.seen / "exit").touch()
    assert any("has exited after it was healthy (code 1)" in line for line in update.stderr)
    (ngc.seen / "release").touch()
    ngc.finish(update, 125)
    service.await_answer("v1")


@thorough
def test_a_first_version_that_fails_gives_its_gpu_to_the_next(service):
    service.limit_gpus(1)
    bad = service.deploy(BROKEN, gpus=1, code=125)
    assert (bad["rolled_back"], bad["failed_id"]) == (False, bad["id"])
    assert service.deploy("v1", gpus=1)["healthy"]


@thorough
def test_an_update_that_is_late_interrupted_or_killed(service, ngc):
    service.deploy("v1")
    service.await_answer("v1")
    silent = "import time; print('loading', flush=True); time.sleep(999)"
    with constant_requests(service.client()) as answers:
        assert service.deploy(silent, "--timeout", "8s", code=124)["rolled_back"]
        for number, code in ((signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)):
            assert service.deploy("v1")["outcome"] == "unchanged"
            update = ngc.spawn("deploy", service.write(silent))
            assert any(line == "loading\n" for line in update.stderr)
            update.send_signal(number)
            ngc.finish(update, code)
        assert "the old version still serves" in ngc.job(service.name)["reason"]
        assert service.deploy(silent, "--timeout", "3s", code=124, env=service.elsewhere)["rolled_back"]
        assert service.deploy("v1")["outcome"] == "unchanged"
    assert set(answers) == {"v1"}


@thorough
def test_what_was_applied_by_hand_is_found(service, ngc):
    def apply(program, **fields):
        kubectl(
            "apply", "--filename=-", text=ngc("render", service.write(program, **fields), "--digest").stdout
        )

    apply("v1", live=True)
    until(lambda: [job for job in ngc.jobs() if job["healthy"]], "the service")
    assert "serving v1" in ngc("logs", service.name).stdout
    assert service.deploy("v1", live=True)["outcome"] == "unchanged"

    apply("v1", live=True, command=["python3", "-c", BROKEN])
    job = ngc.await_job(service.name, lambda job: job["stuck"])
    assert job["healthy"]
    assert "no_such_module" in ngc("explain", service.name).stdout.partition("Cause:")[2]
    service.await_answer("v1")

    apply("print('trained')", name="A Job", serve=None)
    assert ngc.await_end("A Job")["state"] == "succeeded"
    assert "trained" in ngc("logs", "A Job").stdout
    ngc("cancel", service.name, "A Job")
    assert service.get("deployments,services,jobs")["items"] == []


@thorough
def test_a_nim_service_is_refused_a_change_of_its_cache(service, ngc):
    """The test writes what the NIM operator would."""
    operators.install()
    create(made("Secret", "ngcflow-secrets", namespace=service.name, stringData={"NGC_API_KEY": "x"}))
    command = ["deploy", ngc.workload(mounts=None, user=None, gpus=1), "--target=nim"]
    first = ngc.spawn(*command)
    until(lambda: service.get("nimservices")["items"], "the NIMService")
    ready = {"type": "Ready", "status": "True", "reason": "Ready", "message": ""}
    ready["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    set_status("nimservices", service.name, {"conditions": [ready]}, service.name)
    ngc.finish(first)
    assert "is unchanged" in ngc(*command, env=service.elsewhere).stderr
    assert "NIMCache" in ngc(*command, f"--image={REGISTRY}/python:1", code=125).stderr
    ngc("cancel", service.name, env=service.elsewhere)
    assert service.get("nimservices,nimcaches")["items"] == []


@thorough
def test_knative_is_followed_by_its_revisions(service, ngc):
    """The test writes what Knative's controller would."""
    operators.install()
    resource = "services.serving.knative.dev"

    def deploy(value, *statuses, code=0):
        process = ngc.spawn(
            "deploy",
            ngc.workload(mounts=None, env={"V": value}),
            "--target=knative",
            "--json",
            f"--set=kubernetes.namespace={service.name}",
        )
        for generation, created, latest in statuses:
            until(
                lambda n=generation: [
                    item for item in service.get(resource)["items"] if item["metadata"]["generation"] == n
                ],
                "it",
            )
            ready = {"type": "Ready", "status": str(created == latest), "message": "it has exited"}
            status = {"observedGeneration": generation, "url": "http://llm.example.org"}
            status |= {"latestCreatedRevisionName": created, "latestReadyRevisionName": latest}
            status["conditions"] = [ready, {"type": "RoutesReady", "status": "True"}]
            set_status(resource, service.name, status, service.name)
        return json.loads(ngc.finish(process, code).stdout)

    assert deploy("1", (1, "a", "a"))["address"] == "http://llm.example.org"
    assert deploy("1")["outcome"] == "unchanged"
    bad = deploy("2", (2, "b", "a"), (3, "c", "c"), code=125)
    assert (bad["rolled_back"], bad["reason"]) == (True, "its operator has given up (it has exited)")
    assert deploy("1")["outcome"] == "unchanged"
    assert "which this target cannot update" in service.deploy("v1", code=125)["said"]


@thorough
def test_the_health_check_is_blamed_only_for_a_server_that_it_stops(service, ngc):
    service.deploy("v1")
    silent = service.deploy("import time; time.sleep(12); raise SystemExit(3)", code=125)
    assert "keeps exiting (code 3)" in silent["reason"]
    assert "health check" not in silent["said"] + ngc("explain", silent["failed_id"], code=None).stdout
    deaf = service.deploy("import time; time.sleep(600)", code=None, serve={"health": "/", "startup": "20s"})
    assert "does not answer its health check" in deaf["said"]
