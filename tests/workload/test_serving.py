"""Services, as they are rendered. The rules of Knative's and the NIM operator's webhooks are checked here."""

import subprocess

import pytest

from tests.helpers import DIGEST, faults, needs_shellcheck, objects, render, run

NIM = {"image": "nvcr.io/nim/meta/llama:1.10.0", "command": None}
SITE = {"kubernetes": {"volumes": {"/data": {"pvc": "data"}}, "secret": "keys", "pull_secret": "pull"}}
# What Knative lets through with none of its flags on.
KNATIVE_POD = {"containers", "volumes", "imagePullSecrets", "serviceAccountName", "enableServiceLinks"}
KNATIVE_MOUNT = {"name", "mountPath", "subPath", "readOnly"}


@pytest.mark.parametrize(
    ("targets", "fields", "words"),
    [
        ("pyxis pbs k8s knative", {"nodes": 2}, "use the target nim"),
        ("docker k8s", {"array": "0-2"}, "serve.replicas"),
        ("pod pytorchjob mpijob", {}, "k8s, knative or nim"),
        ("k8s nim", {"serve": {"replicas": "0..2"}}, "only Knative scales to zero"),
        ("knative", {"serve": {"replicas": "0..2", "metric": "cpu"}, "cpus": 1}, "on concurrency or rps"),
        ("docker", {"serve": {"replicas": "3..2"}}, "1..4"),
        ("docker", {"serve": {"health": "/a b"}}, "/health"),
        ("docker", {"serve": "yes please"}, "serve: {port: 8000}"),
        ("docker", {"serve": {"engine": "vllm"}}, "nim: true"),
        ("docker", {"serve": {"cache": "a"}, "mounts": ["b:/cache"]}, "two things"),
        ("k8s", {"serve": {"replicas": "1..2", "metric": "mine"}}, "serve.target"),
        ("knative", {"serve": {"port": 8012}}, "keeps port 8012"),
        ("knative", {"env": {"PORT": "1"}}, "sets PORT itself"),
        ("knative", {"mounts": ["/a"], "kubernetes": {"host_paths": True}}, "only read-only"),
        ("nim", {"serve": {"profile": "a", "engine": "vllm"}}, "already fixes the engine"),
        ("nim", {"serve": {"replicas": "1..2"}, "nodes": 2}, "cannot autoscale"),
        ("nim", {"serve": {"tensor_parallelism": 2}}, "gpus: 2"),
        ("nim", {"mounts": ["/data/a"]}, "mounts only its model"),
        ("nim", {"gpus": 0.5, "kubernetes": {"scheduler": "kai", "project": "a"}}, "adds a whole GPU"),
        ("nim", {"kubernetes": {"patch": {"spec": {"template": {"spec": {"hostIPC": True}}}}}}, "no hostIPC"),
    ],
)
def test_refusals(targets, fields, words):
    for target in targets.split():
        (problem,) = faults(target, SITE, **{"serve": True, **fields})
        assert words in str(problem)


@pytest.mark.parametrize(
    ("target", "fields", "words"),
    [
        ("docker", {"serve": {"replicas": 2}}, "starts one replica"),
        ("docker", {**NIM, "serve": {"engine": "vllm"}}, "picks its own profile"),
        ("docker", {"image": "mirror.io/nim/a/b:1"}, "so it is given NGC_API_KEY"),
        ("k8s", {"time": "1h"}, "runs until it is cancelled"),
        ("k8s", {"serve": {"cache": "~/models"}}, "no claim holds"),
        ("k8s", {"serve": {"replicas": "1..2"}}, "the metrics server"),
        ("k8s", {"image": "r.io/vllm:1", "serve": {"replicas": "1..2"}}, "Prometheus"),
        ("nim", NIM, "downloads its model for each run"),
        ("knative", {"ports": [1], "serve": {"port": 2}}, "serves one port"),
        (
            "knative",
            {"gpus": "l4:1", "mounts": ["/data:/d:ro"]},
            "affinity, kubernetes.podspec-persistent-volume-claim.",
        ),
    ],
)
def test_notes(target, fields, words):
    (note,) = render(target, SITE, **{"serve": True, **fields}).notes
    assert words in str(note)


@pytest.mark.parametrize(
    "target", ["docker", "podman", "enroot", "apptainer", "pyxis", "slurm-apptainer", "pbs"]
)
def test_in_a_script_a_nim_gets_its_cache_key_and_port(target):
    text = render(target, **NIM, serve={"port": 9000, "public": target not in ("docker", "podman")}).text
    for part in (
        'mkdir -p "$HOME/.cache/nim"',
        "/opt/nim/.cache",
        "secret NGC_API_KEY",
        "NIM_SERVER_PORT=9000",
    ):
        assert part in text
    assert ("127.0.0.1:9000:9000" in text) == (target in ("docker", "podman"))
    assert ("start_server.sh" in text) == ("--no-container-entrypoint" in text) == (target == "pyxis")


def test_without_serve_a_nim_is_a_job_like_any_other_and_a_sites_cache_wins():
    assert "NGC_API_KEY" not in render("docker", **NIM).text
    text = render("docker", {"mounts": ["/shared:/opt/nim/.cache"]}, **NIM, serve={"public": True}).text
    assert (".cache/nim" in text, "0.0.0.0:8000:8000" in text) == (False, True)


@needs_shellcheck
def test_the_new_pieces_of_script_pass_shellcheck(tmp_path):
    cases = [
        ("pyxis", {**NIM, "serve": {"public": True}}),
        ("pbs", {"serve": True}),
        ("docker", {"gpus": "mig-1g.5gb:1"}),
    ]
    for target, fields in cases:
        (tmp_path / target).write_text(render(target, job_id="a", **fields).text)
    done = subprocess.run(["shellcheck", *(target for target, _ in cases)], capture_output=True, text=True)
    assert done.stdout == ""


def test_a_deployment_with_its_service_probes_and_autoscaler():
    serve = {"replicas": "2..4", "startup": "1h", "cache": "/data/models"}
    found = objects("k8s", SITE, image="nvcr.io/nvidia/tritonserver:25.06-py3", ports=[8001], serve=serve)
    spec, scaler = found["Deployment"]["spec"], found["HorizontalPodAutoscaler"]["spec"]
    pod, (container,) = spec["template"], spec["template"]["spec"]["containers"]
    assert (
        found["Service"]["spec"]["selector"] == spec["selector"]["matchLabels"] == pod["metadata"]["labels"]
    )
    assert [port["port"] for port in found["Service"]["spec"]["ports"]] == [8000, 8001]
    assert container["startupProbe"]["periodSeconds"] * container["startupProbe"]["failureThreshold"] == 3600
    paths = [container[f"{name}Probe"]["httpGet"]["path"] for name in ("readiness", "liveness")]
    assert paths == ["/v2/health/ready", "/v2/health/live"]
    assert {"name": "cache", "mountPath": "/cache", "subPath": "models"} in container["volumeMounts"]
    assert ("replicas" in spec, scaler["minReplicas"], scaler["maxReplicas"]) == (False, 2, 4)
    assert scaler["metrics"][0]["pods"]["metric"]["name"] == "nv_inference_pending_request_count"
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == "8002"


def test_a_fixed_service_has_no_autoscaler_and_an_unknown_server_only_an_open_port():
    found = objects(ports=[7000], serve={"replicas": 3, "public": True})
    (container,) = found["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert (list(found), found["Deployment"]["spec"]["replicas"]) == (["Service", "Deployment"], 3)
    assert (container["readinessProbe"]["tcpSocket"], found["Service"]["spec"]["type"]) == (
        {"port": 7000},
        "LoadBalancer",
    )


def test_a_knative_service_needs_no_flag_that_it_does_not_name():
    fields = {"serve": {"replicas": "0..3", "metric": "rps", "target": 2.5}, "ports": [8000, 1], "time": "1h"}
    service = objects("knative", SITE, **fields, retries=1)["Service"]
    pod, notes = service["spec"]["template"]["spec"], service["spec"]["template"]["metadata"]["annotations"]
    assert set(pod) <= KNATIVE_POD | {"timeoutSeconds", "responseStartTimeoutSeconds"}
    assert pod["containers"][0]["ports"] == [{"containerPort": 8000}]
    assert "fieldRef" not in str(pod)
    assert [
        notes[f"autoscaling.knative.dev/{key}"] for key in ("min-scale", "max-scale", "metric", "target")
    ] == [*("0", "3", "rps", "2.50")]
    assert "annotations" not in service["metadata"]
    assert service["metadata"]["labels"]["networking.knative.dev/visibility"] == "cluster-local"


def test_under_runai_a_knative_service_uses_only_the_flags_that_runai_turns_on(tmp_path):
    fields = {
        "serve": {"cache": "/data/m"},
        "output": "/data/{id}",
        "code": ".",
        "priority": "high",
        "gpus": 0.5,
    }
    fields |= {"user": "1:1", "kubernetes": {"project": "a", "node_selector": {"a": "b"}}}
    pod = objects("runai", SITE, **fields)["Service"]["spec"]["template"]["spec"]
    assert set(pod) - KNATIVE_POD == {
        "schedulerName",
        "tolerations",
        "affinity",
        "securityContext",
        "initContainers",
    }
    mounts = {mount["mountPath"]: mount for mount in pod["containers"][0]["volumeMounts"]}
    assert all(set(mount) <= KNATIVE_MOUNT for mount in mounts.values())
    assert (mounts["/code"]["readOnly"], mounts["/output"]["subPath"]) == (True, "job")
    assert "flags" not in str(render("runai", SITE, **fields).notes)


def nim(**fields):
    found = objects("nim", SITE, **NIM | fields)
    return found.get("NIMCache", {}).get("spec"), found["NIMService"]["spec"]


def test_a_nim_is_cached_with_its_engine_and_parallelism_and_autoscaled():
    serve = {"engine": "tensorrt_llm", "replicas": "1..4", "cache_size": "50G"}
    cache, service = nim(gpus=2, serve=serve, image=f"{NIM['image']}@{DIGEST}")
    assert cache["source"]["ngc"] == {
        "modelPuller": f"{NIM['image']}@{DIGEST}",
        "pullSecret": "pull",
        "authSecret": "keys",
        "model": {"engine": "tensorrt_llm", "tensorParallelism": "2"},
    }
    assert cache["storage"] == {"pvc": {"create": True, "size": "50Gi", "volumeAccessMode": "ReadWriteMany"}}
    assert "{repository}:{tag}".format(**service["image"]) == f"{NIM['image']}@{DIGEST}"
    assert (service["storage"], "replicas" in service) == ({"nimCache": {"name": "job"}}, False)
    assert service["scale"]["hpa"]["metrics"][0]["pods"]["target"]["averageValue"] == "750m"


def test_a_nim_on_several_nodes_with_a_profile_on_the_sites_claim():
    cache, service = nim(
        gpus=8, nodes=2, serve={"cache": "/data/nim", "profile": "abc"}, secrets=["HF_TOKEN"]
    )
    assert (cache["storage"]["pvc"], cache["source"]["ngc"]["model"]) == (
        {"name": "data", "subPath": "nim"},
        {"profiles": ["abc"]},
    )
    assert (service["multiNode"], "scale" in service) == (
        {"parallelism": {"tensor": 8, "pipeline": 2}},
        False,
    )
    assert [item["name"] for item in service["env"]] == ["NGCFLOW_JOB_ID", "NIM_MODEL_PROFILE", "HF_TOKEN"]
    assert "must have LeaderWorkerSet" in render("nim", **NIM, nodes=2).text


def test_a_nimservice_has_one_storage_and_is_given_no_gpu_beside_its_slice():
    fields = {"gpus": "mig-3g.40gb:1", "serve": {"cache": "/nvme/nim"}, "kubernetes": {"host_paths": True}}
    cache, service = nim(**fields, image=f"nvcr.io/nim/a/b@{DIGEST}")
    assert (cache, service["storage"]) == (None, {"hostPath": "/nvme/nim"})
    assert service["resources"]["limits"] == {"nvidia.com/mig-3g.40gb": 1, "nvidia.com/gpu": 0}
    assert "{repository}:{tag}".format(**service["image"]) == f"nvcr.io/nim/a/b@{DIGEST}"


TENSORRT = {"engine": "tensorrt_llm"}
ONE, TWO = {"tensorParallelism": "1"}, {"tensorParallelism": "2"}


@pytest.mark.parametrize(
    ("name", "gpus", "serve", "model"),
    [
        ("llama-3.1-8b-instruct", 1, {}, ONE),
        ("nvidia-nemotron-nano-9b-v2", "mig-3g.40gb:1", {}, ONE),
        ("gpt-oss-120b", 2, {"precision": "mxfp4"}, TWO | {"precision": "mxfp4"}),
        ("llama-3.1-8b-instruct", 2, {"tensor_parallelism": 1}, ONE),
        ("ours", 1, {"engine": "vllm"}, ONE | {"engine": "vllm"}),
        ("ours", 2, {}, TWO),
        # These have no tag tp, so that any parallelism would select nothing.
        ("llama-3.2-nv-embedqa-1b-v2", 1, {}, None),
        ("llama-3.2-nv-embedqa-1b-v2", 2, {}, None),
        ("nv-rerankqa-mistral-4b-v3", "h100:1", {"engine": "tensorrt"}, {"engine": "tensorrt"}),
        ("parakeet-ctc-1.1b-asr", 2, {}, None),
        ("nemotron-page-elements-v3", 1, {}, None),
        ("ours", 1, {"engine": "tensorrt"}, {"engine": "tensorrt"}),
        # A product selects only the profiles that were built for it.
        ("llama-3.1-8b-instruct", "h100:1", TENSORRT, ONE | TENSORRT | {"gpus": [{"product": "h100"}]}),
        ("llama-3.1-8b-instruct", "l4:1", TENSORRT, ONE | TENSORRT),
        ("llama-3.1-8b-instruct", "h100:1", {"engine": "vllm"}, ONE | {"engine": "vllm"}),
        ("llama-3.1-8b-instruct", "h100:1", {}, ONE),
        ("llama-3.1-8b-instruct", "h100:2", {"profile": "abc"}, {"profiles": ["abc"]}),
    ],
)
def test_a_nimcache_filters_by_the_tags_that_its_nims_profiles_have(name, gpus, serve, model):
    cache, _ = nim(image=f"nvcr.io/nim/a/{name}:1.8.4", gpus=gpus, serve=serve)
    assert cache["source"]["ngc"].get("model") == model


def test_a_nimcache_takes_the_product_from_the_site():
    cache = objects("nim", {"gpu": "NVIDIA A100-SXM4-80GB"}, **NIM, serve=TENSORRT)["NIMCache"]
    assert cache["spec"]["source"]["ngc"]["model"]["gpus"] == [{"product": "a100"}]


@pytest.mark.parametrize("target", ["apptainer", "enroot", "pyxis"])
def test_a_nim_on_the_hosts_network_must_be_made_public(target):
    nim = ["render", "--image", "nvcr.io/nim/meta/llama-3.1-8b-instruct:1.8.4", "--target", target]
    refused = run(*nim, "--set", "serve.port=8000")
    assert refused.exit_code != 0
    assert "--set serve.public=true" in refused.stderr
    assert run(*nim, "--set", "serve.public=true").exit_code == 0
