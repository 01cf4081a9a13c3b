"""Services under a lasting name, without a cluster. tests/engines/test_deploy.py has the rest."""

import json
import os
from pathlib import Path

import pytest
import yaml

import ngcflow
from tests.catalog.fake_registry import on_loopback
from tests.helpers import IMAGE, run, write

SERVICE = {"name": "My LLM", "image": "r.io/app:1", "command": ["serve"], "serve": True, "gpus": 2}
SITE = {"scheduler": "kubernetes", "kubernetes": {"namespace": "ml"}}


def rendered(site=SITE, target=None, job_id=None, **fields):
    artifact = ngcflow.render_workload(SERVICE | fields, site, target=target, job_id=job_id)
    return list(yaml.safe_load_all(artifact.text))[-1], "\n".join(map(str, artifact.notes))


def applied(uid="u1", **options):
    main, _ = rendered(**options)
    main["metadata"] |= {"uid": uid, "creationTimestamp": "2026-01-02T03:04:05Z"}
    return main | {"status": {"readyReplicas": 1}}


@pytest.fixture
def cluster(tools):
    def holds(*items):
        tools.answer("kubectl", "*", code=1, errors="error: the server doesn't have a resource type")
        tools.answer("kubectl", "config view*", "ml there")
        for resources in ("deployments", "jobs,pods", "pods"):
            listed = [item for item in items if resources != "pods"]
            tools.answer("kubectl", f"* get {resources}*", json.dumps({"items": listed}))
        tools.answer("kubectl", "* get configmaps*", "my-llm-code-1   3   5m\n")
        tools.answer("kubectl", "* delete *")

    return holds


def test_an_update_keeps_the_old_pod_until_a_new_one_is_healthy():
    spec = rendered(serve={"startup": "2s"})[0]["spec"]
    assert spec["strategy"] == {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    assert spec["progressDeadlineSeconds"] > spec["minReadySeconds"] > 0


@pytest.mark.parametrize(
    ("site", "fields", "label", "note"),
    [
        ("kai", {}, "preemptible", "the service is preemptible"),
        ("kai", {"priority": "high"}, "preemptible", "the service is preemptible"),
        ("kai", {"preemptible": False}, "non-preemptible", "only preemptible work starts there"),
        ("kai", {"kubernetes": {"project": "team"}}, None, None),
    ],
)
def test_a_service_starts_in_kais_default_queue_which_has_no_quota(site, fields, label, note):
    main, notes = rendered(site, **fields)
    assert main["spec"]["template"]["metadata"]["labels"].get("kai.scheduler/preemptibility") == label
    assert note in notes if note else "no quota" not in notes


@pytest.mark.parametrize(
    ("serve", "patch", "seconds", "is_noted"),
    [
        ({"replicas": "0..2"}, {}, 600, True),
        ({"replicas": "0..2", "startup": "2m"}, {}, 420, False),
        ({"replicas": "0..2"}, {"spec": {"template": {"spec": {"timeoutSeconds": 1800}}}}, 1800, False),
        ({"replicas": "1..2"}, {}, None, False),
    ],
)
def test_a_request_to_knative_may_wait_for_a_cold_start(serve, patch, seconds, is_noted):
    main, notes = rendered(target="knative", serve=serve, kubernetes={"patch": patch})
    revision = main["spec"]["template"]["spec"]
    assert revision.get("timeoutSeconds") == revision.get("responseStartTimeoutSeconds") == seconds
    assert ("cold start" in notes) == is_noted


def test_render_writes_the_digest_that_the_registry_has_now():
    write("w.yaml", yaml.safe_dump(SERVICE | {"image": IMAGE}))
    with on_loopback() as registry:
        registry.add("nvidia/pytorch", IMAGE.rpartition(":")[2])
        env = {"NGCFLOW_OFFLINE": "", "NGCFLOW_REGISTRY_URL": registry.base}
        found = run("render", "w.yaml", "--target=k8s", "--digest", env=env)
        missing = run("render", "w.yaml", "--digest", "--image=nvcr.io/nvidia/pytorch:25.01-py3", env=env)
        floating = run("render", "w.yaml", "--digest", "--image=nvcr.io/nvidia/pytorch:latest", env=env)
    assert f"image: {IMAGE}@sha256:" in found.stdout
    assert [(result.exit_code, result.stdout) for result in (missing, floating)] == [(1, ""), (1, "")]
    offline = run("render", "w.yaml", "--digest", env={"NGCFLOW_OFFLINE": "1"})
    assert (offline.exit_code, offline.stdout) == (3, "")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--target=docker"], "Start the service with `ngcflow run`"),
        (["--target=k8s", "--set=serve="], "is a job, and not a service"),
        (["--target=k8s", "--timeout=1:30"], "ambiguous"),
        (["--target=k8s", "--timeout=90"], "the digest of r.io/app:1 is not known"),
        (["--target=k8s"], "the digest of r.io/app:1 is not known"),
    ],
)
def test_deploy_refuses_before_it_asks_the_cluster(cluster, tools, flags, words):
    cluster()
    result = run("deploy", write("w.yaml", yaml.safe_dump(SERVICE)), *flags, env={"NGCFLOW_OFFLINE": "1"})
    assert (result.exit_code, tools.calls, ngcflow.list_jobs(site={"scheduler": "slurm"})) == (125, [], [])
    assert words in result.stderr


def test_the_list_has_the_lasting_services_of_the_namespace_and_not_those_of_other_runs(cluster):
    owned = applied("u3", name="owned")
    owned["metadata"]["ownerReferences"] = [{"kind": "Revision"}]
    odd = applied("u4", name="odd") | {"spec": {"template": 7}}
    cluster(applied(), applied("u2", job_id="260102-abcde"), owned, odd)
    (job,) = ngcflow.list_jobs(site=SITE)
    assert (job.name, job.healthy, job.address, job.gpus) == ("my-llm", True, "http://my-llm.ml.svc:8000", 2)
    assert [other.id for other in ngcflow.list_jobs("My LLM", site=SITE)] == [job.id]
    # It may be somebody else's.
    assert run("cancel", "last").exit_code == 1
    assert "its workload is not known here" in run("run", "--repeat", job.id).stderr


def test_cancel_deletes_by_label_and_never_for_a_version_that_is_over(cluster, tools):
    cluster(applied())
    (first,) = ngcflow.list_jobs("my-llm")
    cluster()
    assert ngcflow.list_jobs(first.id)[0].reason == "it was deleted from the cluster"
    cluster(applied("u2"))
    assert run("cancel", first.id).stderr == f"Job {first.id} is over already.\n"
    assert not any(" delete " in call for call in tools.calls)
    assert ngcflow.cancel_job("my-llm")
    assert tools.calls[-1].endswith("deployment.apps/my-llm configmap/my-llm-code-1")


def test_a_name_means_the_service_of_the_site_that_is_named(cluster, tools):
    sites = {
        name: {"scheduler": "kubernetes", "kubernetes": {"namespace": name}}
        for name in ("prod", "test", "new")
    }
    ids = {}
    for namespace in ("prod", "test"):
        cluster(applied(namespace, site=sites[namespace]))
        ids[namespace] = ngcflow.list_jobs("my-llm", site=sites[namespace])[0].id
    assert ids["prod"] != ids["test"]
    for namespace, job_id in ids.items():
        site = write(f"{namespace}.yaml", yaml.safe_dump(sites[namespace]))
        assert run("cancel", "my-llm", "--site", site).stderr.startswith(f"Cancelled job {job_id}.")
        assert f"--namespace={namespace} " in [call for call in tools.calls if " delete " in call][-1]
    cluster()
    with pytest.raises(ngcflow.NotFound, match="there is one elsewhere"):
        ngcflow.list_jobs("my-llm", site=sites["new"])


def test_a_silent_cluster_does_not_pass_for_one_without_the_service(cluster, tools):
    cluster()
    tools.answer("kubectl", "* get *", code=1, errors="The connection to the server was refused")
    with pytest.raises(ngcflow.Unreachable, match="does not answer"):
        ngcflow.list_jobs("my-llm", site=SITE)


def save_sites(*names):
    for name in names:
        site = {"scheduler": "kubernetes", "kubernetes": {"namespace": name}}
        folder = Path(os.environ["XDG_CONFIG_HOME"], "ngcflow/sites")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(site))


def deletions(tools):
    return [call for call in tools.calls if " delete " in call]


def test_cancel_never_goes_on_to_the_same_service_at_another_site(cluster, tools):
    save_sites("default", "prod")
    cluster()
    newer = applied("u2")
    newer["metadata"]["creationTimestamp"] = "2026-02-02T03:04:05Z"
    tools.answer("kubectl", "*=prod * get deployments*", json.dumps({"items": [newer]}))
    tools.answer("kubectl", "*=default * get deployments*", json.dumps({"items": [applied()]}))
    assert run("cancel", "my-llm").exit_code == 0
    tools.answer("kubectl", "*=default * get deployments*", json.dumps({"items": []}))
    ngcflow.list_jobs()
    assert "prod, not launched from here" in run("cancel", "my-llm").stderr
    assert ["=default " in call for call in deletions(tools)] == [True]
    assert run("cancel", "my-llm", "--site=prod").exit_code == 0
    assert "=prod " in deletions(tools)[-1]


def test_a_name_means_ones_own_job_before_a_colleagues(cluster, tools):
    colleagues = applied()
    colleagues["metadata"]["creationTimestamp"] = "2099-01-02T03:04:05Z"
    cluster(colleagues)
    tools.answer("kubectl", "* create *")
    (found,) = ngcflow.list_jobs(site=SITE)
    workload = write("w.yaml", yaml.safe_dump(SERVICE | {"name": "my-llm"}))
    site = write("site.yaml", yaml.safe_dump(SITE))
    own = run("run", workload, "--site", site, "--detach", "--offline", "--force").stdout.strip()
    cluster(colleagues, applied("u2", job_id=own))
    assert ngcflow.list_jobs("my-llm")[0].id == own
    assert run("cancel", "my-llm").stderr.startswith(f"Cancelled job {own}.")
    cluster(colleagues)
    again = run("cancel", "my-llm", "--site", site)
    assert (again.exit_code, len(deletions(tools))) == (1, 1)
    assert f"may be job {found.id} " in again.stderr


def test_cancel_leaves_what_a_namesake_of_another_kind_may_need(cluster, tools):
    cluster(applied())
    (service,) = ngcflow.list_jobs("my-llm")
    job = applied("u2", serve=None)
    tools.answer("kubectl", "* get jobs,pods*", json.dumps({"items": [job]}))
    ngcflow.cancel_job(service.id)
    assert deletions(tools)[0].endswith("--wait=false deployment.apps/my-llm")


def test_the_list_does_not_have_the_nimservice_of_another_run(cluster, tools):
    cluster()
    fields = {"target": "nim", "image": "nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.4", "command": None}
    items = [applied(**fields), applied("u2", job_id="260102-abcde", **fields)]
    tools.answer("kubectl", "* get nimservices*", json.dumps({"items": items}))
    assert [job.name for job in ngcflow.list_jobs(site=SITE)] == ["my-llm"]
