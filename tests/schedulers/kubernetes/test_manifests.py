import os
from dataclasses import replace

import pytest
import yaml

import ngcflow
from ngcflow.jobs.folders import named_for
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.packages.by_job import cluster_store
from ngcflow.jobs.request import Request
from ngcflow.jobs.submission import plan_request
from tests.helpers import IMAGE, faults, objects, render, write


def pod_of(**fields):
    return objects(**fields)["Job"]["spec"]["template"]["spec"]


def test_resources_time_and_gpu_model():
    pod = pod_of(gpus="l4:2", cpus=4, memory="1.5G", shm="2G", time="1h")
    assert pod["containers"][0]["resources"] == {
        "limits": {"cpu": "4", "memory": "1536Mi", "nvidia.com/gpu": 2}
    }
    assert pod["volumes"][0] == {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}}
    assert pod["activeDeadlineSeconds"] == 3600
    assert "'values': ['NVIDIA-L4']" in str(pod["affinity"])
    assert "['Ours']" in str(pod_of(gpus="L4:2", kubernetes={"gpu_products": {"l4": "Ours"}})["affinity"])


def test_names_are_valid_and_stay_distinct():
    assert objects(name="3 Ünits_Test", job_id="A.1")["Job"]["metadata"]["name"] == "job-3-units-test-a-1"
    names = {objects(name="x" * 80, job_id=job_id)["Job"]["metadata"]["name"] for job_id in "12"}
    assert [len(name) for name in names] == [56, 56]


def test_a_path_goes_through_the_deepest_volume_that_holds_it():
    volumes = {"/data": {"pvc": "big"}, "/data/fast": {"pvc": "ssd", "sub_path": "team", "read_only": True}}
    mounts = ["/data/a$(b):/a", "/data/fast/b:/b", "/data:/c", "/database:/d"]
    pod = pod_of(mounts=mounts, kubernetes={"volumes": volumes, "host_paths": True})
    assert pod["containers"][0]["volumeMounts"][1:-1] == [
        {"name": "mount-1", "mountPath": "/a", "subPath": "a$(b)"},
        {"name": "mount-2", "mountPath": "/b", "subPath": "team/b", "readOnly": True},
        {"name": "mount-1", "mountPath": "/c"},
        {"name": "mount-3", "mountPath": "/d"},
    ]
    assert pod["volumes"][1:-1] == [
        {"name": "mount-1", "persistentVolumeClaim": {"claimName": "big"}},
        {"name": "mount-2", "persistentVolumeClaim": {"claimName": "ssd"}},
        {"name": "mount-3", "hostPath": {"path": "/database"}},
    ]


def test_one_patch_serves_a_job_and_a_pod():
    template = {"spec": {"tolerations": [{"key": "a"}], "shareProcessNamespace": None}}
    template["spec"]["containers"] = [{"name": "main", "resources": {"limits": {"rdma/ib": 1}}}]
    settings = {"patch": {"spec": {"template": template}}}
    for pod in (pod_of(kubernetes=settings), objects("pod", kubernetes=settings)["Pod"]["spec"]):
        assert pod["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": 1, "rdma/ib": 1}
        assert [toleration["key"] for toleration in pod["tolerations"]] == ["nvidia.com/gpu", "a"]
        assert "shareProcessNamespace" not in pod


def packed(folder):
    return [item["path"] for item in pod_of(code=folder)["volumes"][1]["configMap"].get("items", [])]


def test_code_leaves_out_ignored_files_and_links_that_lead_away():
    write("repo/.git/info/exclude", "local.py\n")
    write("repo/.gitignore", "*.log\n/src/data/\n")
    write("repo/src/pkg/.gitignore", "!keep.log\n")
    for name in (
        "a.py",
        "a.log",
        "local.py",
        ".env",
        "data/x",
        "pkg/keep.log",
        "pkg/__pycache__/a.pyc",
        "../key",
    ):
        write(f"repo/src/{name}", "x")
    for name, to in (("same.py", "a.py"), ("key", "../key"), ("env", ".env"), ("loop", ".")):
        os.symlink(to, f"repo/src/{name}")
    assert packed("repo/src") == ["a.py", "pkg/.gitignore", "pkg/keep.log", "same.py"]
    assert "them: a.log, data, local.py." in str(render("k8s", code="repo/src").notes)
    assert sum("left out" in note.message for note in render("k8s", code="repo/src").notes) == 3


def test_hidden_files_travel_like_any_other():
    names = [".env.example", ".github/ci.yml", ".hydra/config.yaml", ".my-settings", ".tokenizer/vocab"]
    for name in names:
        write(f"src/{name}", "lr: 0.1\n")
    write("src/.tool-versions", "python 3.12.1\n")
    assert packed("src") == [*names, ".tool-versions"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            (name, b"x")
            for name in (".env", ".env.prod", "a/.netrc", ".aws/credentials", ".ssh/id", ".npmrc")
        ),
        *((name, b"x") for name in (".hf_token", ".api-key", ".bash_history", ".config/gh", ".a.yaml.swp")),
        (".hydra/overrides.yaml", b"- db.password=correct-horse\n"),
        (".ci/push.sh", b"docker login -u me -p correct-horse\n"),
        (".env.example", b"DB_PASSWORD=correct-horse\n"),
        ("prod.env", b"DB_PASSWORD=correct-horse\n"),
        (".settings", "DB_PASSWORD=correct-horse\r\n".encode("utf-16")),
        (".tracking", b"0123456789abcdef" * 2 + b"\n"),
    ],
)
def test_what_looks_like_credentials_stays_behind_and_is_named(name, content):
    write("src/a.py", "x")
    write(f"src/{name}", "").write_bytes(content)
    os.symlink(name, "src/link")
    assert packed("src") == ["a.py"]
    assert name.partition("/")[0] in str(render("k8s", code="src").notes)


def test_a_name_that_a_config_map_cannot_have_travels_in_an_archive():
    write("src/..notes", "x")
    assert "projected" in pod_of(code="src")["volumes"][1]


def test_what_a_snapshot_lacks_is_named():
    for name in ("src/a.py", "src/.venv/bin/python", "src/data/set", "snapshot/a.py"):
        write(name, "x")
    frozen = {"code": os.path.abspath("src"), "snapshot": os.path.abspath("snapshot")}
    assert "owns them: .venv, data." in str(render("k8s", code="src", frozen=frozen).notes)


def test_a_patch_changes_the_init_container_that_it_names():
    write("src/a.py", "x")
    template = {"spec": {"initContainers": [{"name": "code", "image": "tools:1"}]}}
    (container,) = pod_of(code="src", kubernetes={"patch": {"spec": {"template": template}}})[
        "initContainers"
    ]
    assert (container["image"], container["command"][0]) == ("tools:1", "cp")


def test_new_code_gets_a_new_config_map():
    names = set()
    for text in ("a", "b", "a"):
        write("src/a.py", text)
        names.add(objects(code="src")["ConfigMap"]["metadata"]["name"])
    assert len(names) == 2


def test_big_or_missing_code_is_refused():
    os.truncate(write("src/weights", ""), 2**30)
    os.chmod("src/weights", 0o644)
    assert "weights takes it over" in faults("k8s", code="src")[0].message
    assert "cannot read" in faults("k8s", code="nowhere")[0].message


def test_a_patch_keeps_text_where_kubernetes_needs_it():
    patch = """
        spec:
          ttlSecondsAfterFinished: 60
          template:
            spec:
              hostIPC: true
              containers: [{name: main, env: [{name: N, value: 1}, {name: A, valueFrom: {}}]}]
    """
    write("site.yaml", f"kubernetes:\n    patch:{patch}")
    changes = {"kubernetes.patch.spec.template.spec.nodeSelector.nvidia.com/gpu.present": "true"}
    workload = ngcflow.load_workload({"image": IMAGE, "env": {"A": "x"}}, overrides=changes)
    spec = yaml.safe_load(ngcflow.render_workload(workload, "site.yaml", target="pod").text)["spec"]
    assert (spec["hostIPC"], spec["nodeSelector"]) == (True, {"nvidia.com/gpu.present": "true"})
    assert spec["containers"][0]["env"][-2:] == [{"name": "A", "valueFrom": {}}, {"name": "N", "value": "1"}]
    assert "ttlSecondsAfterFinished" not in spec


def test_code_too_big_for_a_plain_apply_says_so():
    write("src/a.json", '"<a>",\n' * 20_000)
    assert "--server-side" in str(render("k8s", code="src").notes[0])


@pytest.mark.parametrize("target", ["pod", "k8s", "pytorchjob", "trainjob", "mpijob", "knative", "nim"])
def test_a_manifest_carries_the_objects_that_its_text_holds(target):
    patch = {"metadata": {"labels": {"team": "a"}}}
    workload = {"image": IMAGE, "command": ["true"], "time": "1h", "kubernetes": {"patch": patch}}
    manifest = plan_request(Request(workload, target=target), Listener()).artifact
    assert manifest.objects == list(yaml.safe_load_all(manifest.text))
    assert manifest.objects[-1]["metadata"]["labels"]["team"] == "a"


def test_all_jobs_and_the_parts_of_sweeps_share_one_folder_of_packages():
    workload = {"image": IMAGE, "command": ["true"], "output": "/runs/try-{id}/all"}
    plan = plan_request(
        Request(workload, {"kubernetes": {"host_paths": True}}, target="k8s"), Listener()
    ).plan
    part = replace(named_for(plan.workload, "261231-abcde"), env={"NGCFLOW_JOB_ID": "261231-abcde"})
    assert str(cluster_store(plan)) == "/runs/.ngcflow-packages"
    assert cluster_store(plan._replace(workload=part)) == cluster_store(plan)
