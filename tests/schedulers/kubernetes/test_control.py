"""What `run` and `status` make of a Kubernetes cluster's answers."""

import json
import socket
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngcflow
from ngcflow.jobs import records
from ngcflow.jobs.record import jobs_folder
from ngcflow.schedulers.kubernetes.kubectl import place_of
from ngcflow.schedulers.kubernetes.quantities import quantity
from tests.helpers import needs_bash, run, write
from tests.jobs.conftest import recorded

APP = {"image": "r.io/app:1", "command": "x"}
GPU, INSTANCE = "nvidia.com/gpu", "app.kubernetes.io/instance"
SCRIPT = """#!/bin/sh
echo "$*" >>{folder}/calls
case $* in
*--raw*) echo 'Error from server (NotFound)' >&2; exit 1 ;;
*"get events"*) cat {folder}/events ;;
*"get localqueues"*) grep -q LocalQueue {folder}/items && cat {folder}/items ;;
*" get "*) cat {folder}/items; exit {code} ;;
*"config view"*) echo "ml there" ;;
esac
"""


@pytest.fixture
def cluster(tools):
    def holds(*items, events=(), code=0):
        write(tools.folder / "items", json.dumps({"items": items}))
        write(tools.folder / "events", json.dumps({"items": events}))
        write(tools.folder / "kubectl", SCRIPT.format(folder=tools.folder, code=code)).chmod(0o755)

    return holds


def thing(kind, spec=None, status=None, labels=None, name="j"):
    metadata = {
        "name": name,
        "namespace": "ml",
        "creationTimestamp": "",
        "labels": {INSTANCE: "j", **(labels or {})},
    }
    return {"kind": kind, "metadata": metadata, "spec": spec or {}, "status": status or {}}


def node(gpus=8, labels=None, **spec):
    return thing("Node", spec, {"allocatable": {GPU: str(gpus), "cpu": "63500m", "memory": "500Gi"}}, labels)


def quota(hard, used=None, **spec):
    return thing("ResourceQuota", {"hard": hard, **spec}, {"used": used})


FOUR = {f"requests.{GPU}": "4"}
FOR_HIGH = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}
TAINTED = node(taints=[{"key": "team", "value": "b", "effect": "NoSchedule"}])
ONE_MORE = {
    "spec": {
        "template": {"spec": {"containers": [{"name": "main", "resources": {"limits": {"rdma/ib": 1}}}]}}
    }
}


def start(fields, force=False):
    notes = []
    ngcflow.start_workload(APP | fields, target="k8s", offline=True, force=force, on_note=notes.append)
    return "\n".join(str(note) for note in notes if "image" not in str(note))


@pytest.mark.parametrize(
    ("items", "fields", "words"),
    [
        ([node(), node(4)], {"gpus": 16}, "the largest node has 8 GPUs"),
        ([node(), node(4)], {"gpus": 8, "nodes": 2}, "2 pods with 8 GPUs, and the nodes hold 1"),
        ([node()], {"cpus": 64}, "has 63.5 CPUs"),
        ([node()], {"gpus": "mig-1g.5gb:1"}, f"The nodes offer: {GPU}"),
        ([node(labels={f"{GPU}.product": "Tesla-T4"})], {"gpus": "h100:1"}, "GPUs are: Tesla-T4"),
        ([node()], {"kubernetes": {"patch": ONE_MORE}}, "1 rdma/ib"),
        ([TAINTED, node(0)], {}, "tolerations: [team=b:NoSchedule]"),
        ([quota(FOUR)], {"serve": {"replicas": "5..9"}}, "needs 5 GPUs, and the quota j allows 4 GPUs"),
        ([quota(FOUR, scopeSelector=FOR_HIGH)], {"gpus": 5, "priority": "high"}, "allows 4 GPUs"),
        ([quota({"limits.memory": "1G"})], {"memory": "1G"}, "allows 0.9313G of memory"),
        ([quota({"cpu": "4"})], {}, "refuses a pod that asks for none"),
        ([quota({"pods": "1"})], {"nodes": 2}, "allows 1 pod"),
        ([thing("PriorityClass", name="low")], {"priority": "high"}, "It has: low"),
    ],
)
def test_a_job_that_can_never_fit_is_not_submitted_unless_forced(cluster, tools, items, fields, words):
    cluster(*items)
    with pytest.raises(ngcflow.InputError) as caught:
        start(fields)
    assert words in str(caught.value)
    assert not any("create" in call for call in tools.calls)
    assert words in start(fields, force=True)


@pytest.mark.parametrize(
    ("items", "fields", "note"),
    [
        ([node(), quota(FOUR)], {"gpus": 4, "array": "0-99"}, ""),
        ([node(taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])], {}, ""),
        ([TAINTED], {"kubernetes": {"tolerations": ["team"]}}, ""),
        ([quota(FOUR, scopeSelector=FOR_HIGH), quota(FOUR, scopes=["Terminating"])], {"gpus": 5}, ""),
        ([quota({"cpu": "4"}), thing("LimitRange", {"limits": [{"default": {"cpu": "1"}}]})], {}, ""),
        ([quota(FOUR, FOUR)], {}, "must wait: the quota j allows 4 GPUs, with 4 GPUs in use"),
        ([quota(FOUR)], {"serve": {"replicas": "1..9"}}, "cannot reach its maximum"),
        ([node(0, providerID="aws:///a")], {}, "fits no node for now"),
        ([TAINTED], {"kubernetes": {"queue": "q"}}, "lacks Kueue"),
    ],
)
def test_one_that_may_fit_is(cluster, items, fields, note):
    cluster(*items)
    notes = start(fields)
    assert note in notes if note else notes == ""


def test_one_call_checks_it_and_a_user_who_may_list_nothing_can_still_run(cluster, tools):
    cluster(code=1)
    assert start({"gpus": 999}) == ""
    assert [sum(verb in call for call in tools.calls) for verb in (" get ", " create ")] == [1, 1]


def test_a_missing_operator_is_named_before_anything_is_submitted(cluster):
    cluster()
    with pytest.raises(ngcflow.InputError, match="the cluster lacks Knative Serving"):
        ngcflow.start_workload(APP, target="knative", offline=True, force=True)
    assert ngcflow.list_jobs() == []


@given(st.text("0123456789.eE+-mKiGx", max_size=8))
def test_any_text_is_a_quantity_or_zero(text):
    assert quantity(text) >= 0
    assert [quantity(item) for item in ("1500m", "1Ki", "2k", "1e3", 2)] == [
        Fraction(3, 2),
        1024,
        2000,
        1000,
        2,
    ]


def test_the_namespace_is_the_sites_or_else_that_of_kubectls_context(cluster):
    cluster()
    assert place_of({}) == {"context": "there", "namespace": "ml"}
    assert place_of({"namespace": "x"})["namespace"] == "x"


def pod(phase="Pending", condition=None, labels=None, code=None, name="j-0"):
    status = {"phase": phase, "conditions": [condition] if condition else []}
    status["containerStatuses"] = [{"name": "main", "state": {"terminated": {"exitCode": code}}}] * bool(code)
    made = thing("Pod", {"containers": [{"name": "main"}]}, status, labels, name)
    made["metadata"]["ownerReferences"] = [{}]
    return made


def waiting(message):
    return pod(condition={"type": "PodScheduled", "status": "False", "message": message})


def having(kind, *conditions, spec=None, **status):
    listed = [{"type": name, "status": value, "message": "why"} for name, value in conditions]
    return thing(kind, spec, {"conditions": listed, **status})


def event(name, reason, message):
    return {"involvedObject": {"name": name}, "reason": reason, "message": message}


OVER = (
    "Non-preemptible workload is over quota. Workload requested {} GPUs, but a quota is 4 GPUs, while 4 GPUs"
)
RECLAIMED = "Pod ml/j-0 was preempted by workload other/pg-x."
EVICTED = {
    "type": "DisruptionTarget",
    "status": "True",
    "reason": "PreemptionByScheduler",
    "message": RECLAIMED,
}
JOB, FAILED, SUSPENDED = (
    having("Job"),
    having("Job", ("Failed", "True")),
    having("Job", ("Suspended", "True")),
)
WORKER = {"training.kubeflow.org/job-role": "worker"}
NO_PROFILE = {"type": "NIM_CACHE_RECONCILE_FAILED", "message": "no profiles are selected for caching"}
FOR_QUOTA = "preempted, as its project was over its quota"


@pytest.mark.parametrize(
    ("kind", "items", "events", "expected"),
    [
        ("job", [JOB, waiting(OVER.format(2))], [], ("pending", False, "its project is over its quota")),
        ("job", [JOB, waiting(OVER.format(8))], [], ("pending", True, "its project is over its quota")),
        (
            "job",
            [JOB, waiting("a quota has reached the allowable limit of GPUs.")],
            [],
            ("pending", False, "its limit"),
        ),
        (
            "job",
            [JOB, waiting("0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")],
            [],
            ("pending", False, "a volume's claim is missing or unbound"),
        ),
        ("job", [JOB, pod("Running", EVICTED)], [], ("running", False, FOR_QUOTA)),
        (
            "job",
            [JOB, pod("Failed", EVICTED, code=143)],
            [],
            ("pending", False, f"{FOR_QUOTA}; now it has no"),
        ),
        ("job", [JOB, pod("Failed", EVICTED), pod("Running")], [], ("running", False, "has started again")),
        ("job", [FAILED, pod("Failed", EVICTED, code=143)], [], ("failed", False, FOR_QUOTA)),
        ("job", [FAILED], [event("pg-j-0-uid", "Evict", RECLAIMED)], ("failed", False, FOR_QUOTA)),
        (
            "job",
            [JOB, waiting("")],
            [event("pg-j-uid", "Evict", RECLAIMED)],
            ("pending", False, f"{FOR_QUOTA}; now"),
        ),
        ("job", [FAILED], [event("pg-jj-uid", "Evict", RECLAIMED)], ("failed", False, "why")),
        (
            "job",
            [SUSPENDED],
            [event("job-j-1a", "Pending", "insufficient quota")],
            ("pending", False, "Kueue has not"),
        ),
        (
            "job",
            [JOB],
            [event("j", "FailedCreate", "no PriorityClass with name x")],
            ("pending", True, "does not exist"),
        ),
        ("pytorchjob", [having("PyTorchJob", ("Succeeded", "True"))], [], ("succeeded", False, "")),
        (
            "mpijob",
            [having("MPIJob"), pod("Running"), pod("Running", labels=WORKER)],
            [],
            ("running", False, ""),
        ),
        (
            "mpijob",
            [having("MPIJob"), pod("Failed", labels=WORKER, code=125)],
            [],
            ("pending", True, "code 125"),
        ),
        (
            "deployment",
            [having("Deployment", spec={"replicas": 2}, readyReplicas=1)],
            [],
            ("running", False, "1 of 2"),
        ),
        ("knative", [having("Service", ("Ready", "True"))], [], ("running", False, "scaled to zero")),
        (
            "knative",
            [having("Service", ("Ready", "Unknown")), pod("Running")],
            [],
            ("running", False, "not healthy"),
        ),
        ("knative", [having("Service", ("Ready", "False"))], [], ("pending", True, "given up (why)")),
        (
            "nim",
            [having("NIMService"), having("NIMCache", state="Failed")],
            [],
            ("pending", True, "not be cached"),
        ),
        (
            "nim",
            [
                having("NIMService"),
                thing("NIMCache", None, {"state": "NotReady", "conditions": [NO_PROFILE]}),
            ],
            [],
            ("pending", True, "serve.profile"),
        ),
    ],
)
def test_what_the_controllers_say_in_plain_words(cluster, kind, items, events, expected):
    cluster(*items, events=events)
    service = (
        {"port": 80, "address": None, "startup": 9} if kind in ("deployment", "knative", "nim") else None
    )
    recorded(scheduler="kubernetes", runtime="runai", kind=kind, place={"name": "j"}, service=service)
    (job,) = ngcflow.list_jobs()
    assert (job.state, job.stuck) == expected[:2]
    assert expected[2] in (job.reason or "")


def test_wait_job_ends_when_the_pods_are_refused(cluster):
    cluster(JOB, events=[event("j", "FailedCreate", "violates PodSecurity")])
    recorded(scheduler="kubernetes", kind="job", place={"name": "j"})
    job = ngcflow.wait_job("a")
    assert (job.state, job.refused) == ("pending", True)
    assert "Pod Security" in job.reason


def test_after_says_why_the_earlier_job_cannot_start(cluster):
    cluster(JOB, events=[event("j", "FailedCreate", "violates PodSecurity")])
    recorded(scheduler="kubernetes", kind="job", place={"name": "j"})
    refusal = run(
        "run", "--image", "r.io/app:1", "--target", "host", "--gpus", "0", "--after", "a", "--", "true"
    )
    assert (refusal.exit_code, "Pod Security" in refusal.stderr) == (125, True)


def test_a_job_that_was_preempted_is_not_given_up_when_its_next_pod_is_refused(cluster):
    preempted = event("j", "Preempted", "Preempted by a pod")
    cluster(JOB, events=[preempted, event("j", "FailedCreate", "violates PodSecurity")])
    recorded(scheduler="kubernetes", kind="job", place={"name": "j"})
    (job,) = ngcflow.list_jobs()
    assert (job.stuck, job.refused) == (True, False)


def exited_with_0(conditions=(), **metadata):
    made = pod("Succeeded")
    end = {"exitCode": 0, "finishedAt": "2026-01-01T00:10:00Z"}
    made["status"]["containerStatuses"] = [{"name": "main", "state": {"terminated": end}}]
    made["status"]["conditions"] = list(conditions)
    made["metadata"] |= metadata
    return made


def of_container(name, reason, minute, container="main"):
    about = {"name": name, "fieldPath": f"spec.containers{{{container}}}"}
    return {"involvedObject": about, "reason": reason, "lastTimestamp": f"2026-01-01T00:0{minute}:00Z"}


@pytest.mark.parametrize(
    ("pods", "events", "state"),
    [
        ([exited_with_0()], [], "succeeded"),
        ([exited_with_0([EVICTED])], [], "failed"),
        (
            [exited_with_0(deletionTimestamp="2026-01-01T00:10:29Z", deletionGracePeriodSeconds=30)],
            [],
            "failed",
        ),
        ([exited_with_0([EVICTED], deletionTimestamp="2026-01-01T00:20:00Z")], [], "succeeded"),
        ([], [of_container("j-aaaaa", "Started", 1), of_container("j-aaaaa", "Killing", 1)], "failed"),
        ([], [of_container("j-aaaaa", "Killing", 1), of_container("j-bbbbb", "Started", 2)], "succeeded"),
        ([], [of_container("j-aaaaa", "Killing", 1, "sidecar")], "succeeded"),
        ([], [of_container("j-2-aaaaa", "Killing", 1)], "succeeded"),
    ],
)
def test_a_complete_job_has_failed_if_its_last_pod_was_told_to_stop(cluster, pods, events, state):
    cluster(having("Job", ("Complete", "True")), *pods, events=events)
    recorded(scheduler="kubernetes", kind="job", place={"name": "j"})
    assert ngcflow.list_jobs()[0].state == state


def test_of_an_array_only_the_copy_that_was_stopped_has_failed(cluster):
    complete = having("Job", ("Complete", "True"), completedIndexes="0-1")
    cluster(complete, events=[of_container("j-1-aaaaa", "Killing", 1)])
    recorded(scheduler="kubernetes", kind="job", place={"name": "j"}, array=[3, 4, 1])
    assert [copy.state for copy in ngcflow.list_jobs()[0].copies] == ["succeeded", "failed"]


def test_a_knative_service_has_its_own_address_and_a_job_has_none(cluster):
    cluster(having("Service", ("Ready", "True"), url="https://j.example.org"))
    service = {"port": 80, "address": None, "startup": 9}
    recorded(scheduler="kubernetes", kind="knative", place={"name": "j"}, service=service)
    assert ngcflow.wait_healthy("a").address == "https://j.example.org"
    assert "https://j.example.org, healthy" in run("status", "a").stdout
    with pytest.raises(ngcflow.InputError, match="not a service"):
        ngcflow.wait_healthy(recorded("b").id)


def test_a_record_from_before_services_still_opens_and_repeats(cluster):
    old = {
        "record.json": """{"version": 1, "id": "old", "name": "j", "created": 1.0, "target": "pod",
            "scheduler": "kubernetes", "runtime": "pod", "image": "r.io/app:1", "artifact": "j.pod.yaml",
            "host": "h", "time_limit": null, "array": null, "nodes": 1, "ports": [], "log": "log",
            "scheduler_id": "j", "place": {"context": "c", "namespace": "ml", "name": "j"},
            "outcome": null}""",
        "workload.json": """{"version": 1, "name": "j", "image": "r.io/app:1", "entrypoint": true,
            "gpus": "h100:8", "nodes": 1, "mpi": false}""",
        "site.json": '{"version": 1, "scheduler": "kubernetes"}',
    }
    for name, text in old.items():
        write(Path(jobs_folder(), "old", name), text)
    cluster(pod("Running"))
    (job,) = ngcflow.list_jobs()
    assert (job.state, job.reason, job.healthy, job.address) == ("running", None, None, None)
    assert json.loads(run("run", "--repeat", "old", "--offline", "-d", "--json").stdout)["target"] == "pod"


def test_a_damaged_record_of_a_service_is_still_found_by_its_kind(cluster):
    cluster()
    job = ngcflow.start_workload(APP | {"serve": True}, target="k8s", offline=True)
    write(Path(job.folder, "record.json"), "{")
    record = records.load(job.id)
    assert (record.kind, record.place["name"]) == ("deployment", job.scheduler_id)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@needs_bash
def test_only_a_nim_from_ngc_is_given_the_key_of_the_users_login(tools, monkeypatch):
    monkeypatch.setenv("NGC_CLI_API_KEY", "canary")
    tools.add("sbatch", "7\n")
    options = {"target": "pyxis", "offline": True}
    public = {"public": True}
    job = ngcflow.start_workload({"image": "nvcr.io/nim/a/b:1.0.0", "serve": public}, **options)
    assert Path(job.folder, "secrets/NGC_API_KEY").read_text() == "canary"
    here = {
        "image": "nvcr.io/nim/a/b:1.0.0",
        "serve": {"port": free_port(), **public},
        "command": "echo $NGC_API_KEY $NIM_CACHE_PATH",
    }
    job = ngcflow.wait_healthy(ngcflow.start_workload(here, target="host"))
    assert (job.healthy, Path(job.folder, "log").read_text()) == (False, f"canary {Path.home()}/.cache/nim\n")
    with pytest.raises(ngcflow.InputError, match="NGC_API_KEY is not set"):
        ngcflow.start_workload({"image": "r.io/nim/a/b:1.0.0", "serve": public}, **options)


def test_secrets_names_what_is_missing_and_repeats_no_value_that_kubectl_does(tools, monkeypatch):
    assert "NGC_API_KEY is not set" in run("secrets").stderr
    monkeypatch.setenv("NGC_API_KEY", "canary")
    tools.add("kubectl", code=1, errors="invalid patch: canary JG9hdXRodG9rZW46Y2FuYXJ5")
    result = run("secrets", "-n", "ml")
    assert (result.exit_code, "was not written: invalid patch" in result.stderr) == (3, True)
    assert "JG9h" not in result.stderr
    assert "canary" not in result.output + str(tools.calls)


@pytest.mark.parametrize(
    ("killing", "is_blamed"),
    [("Stopping container main", False), ("Container main failed startup probe, will be restarted", True)],
)
def test_a_failed_probe_is_not_why_a_server_exits_by_itself(cluster, killing, is_blamed):
    exited = {"name": "main", "restartCount": 1, "lastState": {"terminated": {"exitCode": 1}}}
    pod = thing(
        "Pod", {"containers": [{"name": "main"}]}, {"phase": "Running", "containerStatuses": [exited]}
    )
    events = [event("j", "Unhealthy", "Startup probe failed: refused"), event("j", "Killing", killing)]
    cluster(pod, thing("Deployment", {"replicas": 1}), events=events)
    service = {"port": 80, "address": None, "startup": 9}
    recorded(scheduler="kubernetes", kind="deployment", place={"name": "j"}, service=service)
    assert ("does not answer its health check" in run("explain", "a").stdout) == is_blamed
