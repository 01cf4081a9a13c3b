import base64
import json

import pytest
import yaml

import ngcflow
from tests.helpers import IMAGE
from tests.importer.helpers import all_output, fields, from_files, imported, notes, objects_by_kind, refusal

KEY = "q8Zr2LmX9vTb4Nc7Kd1WpY6s"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: llm, namespace: team}
spec:
  replicas: 2
  selector: {matchLabels: {app: llm}}
  template:
    metadata: {labels: {app: llm}}
    spec:
      imagePullSecrets: [{name: ngc}]
      containers:
        - name: server
          image: vllm/vllm-openai:v0.9.1
          args: [--model, $(MODEL), --port, "9000"]
          env:
            - {name: MODEL, value: a/b}
            - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hf, key: HF_TOKEN}}}
          ports: [{name: http, containerPort: 9000}]
          readinessProbe: {httpGet: {path: /health, port: http}}
          startupProbe: {httpGet: {path: /health, port: http}, failureThreshold: 360}
          resources: {limits: {nvidia.com/gpu: 2, cpu: 8, memory: 64Gi}, requests: {cpu: 8}}
          volumeMounts: [{name: m, mountPath: /models, subPath: x}, {name: s, mountPath: /dev/shm}]
      volumes:
        - {name: m, persistentVolumeClaim: {claimName: models}}
        - {name: s, emptyDir: {medium: Memory, sizeLimit: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: llm}
spec: {selector: {app: llm}, ports: [{port: 80, targetPort: http}]}
"""


def pod(container="", spec="", after=""):
    return (
        "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n"
        f"spec: {{containers: [{{name: c, image: IMG, {container}}}], {spec}}}\n{after}"
    )


def other(kind, rest):
    return f"---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: o}}, {rest}}}\n"


def job(settings, spec=""):
    template = f"{{spec: {{containers: [{{name: c, image: IMG, command: [a]}}], {spec}}}}}"
    return (
        f"apiVersion: batch/v1\nkind: Job\nmetadata: {{name: j}}\nspec: {{template: {template}, {settings}}}"
    )


def test_a_deployment_comes_back_from_its_workload():
    result = from_files({"d.yaml": DEPLOYMENT})
    assert (result.scheduler, result.runtime, result.line) == ("kubernetes", "", 1)
    assert result.fields["serve"] == {"port": 9000, "startup": "1h", "replicas": 2}
    assert "patch" not in result.fields["kubernetes"]
    assert "render" not in all_output(result)
    assert "target=/models" in ngcflow.render_workload("w.yaml", {"runtime": "docker"}).text

    deployment = objects_by_kind("w.yaml")["Deployment"]
    spec = deployment["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert deployment["metadata"]["namespace"] == "team"
    assert container["args"] == ["--model", "a/b", "--port", "9000"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 2, "cpu": "8", "memory": "64Gi"}
    assert {
        "name": "HF_TOKEN",
        "valueFrom": {"secretKeyRef": {"name": "hf", "key": "HF_TOKEN"}},
    } in container["env"]
    (mount,) = [mount for mount in container["volumeMounts"] if mount["mountPath"] == "/models"]
    assert mount["subPath"] == "x"
    assert {"name": mount["name"], "persistentVolumeClaim": {"claimName": "models"}} in spec["volumes"]


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        (
            pod("command: [a], args: [$$(A), $(B)]"),
            {"command": ["a", "$(A)", "$(B)"], "entrypoint": False},
            "",
        ),
        (
            pod("args: [a], workingDir: /w"),
            {"entrypoint": None, "workdir": "/w", "gpus": 0, "serve": None},
            "",
        ),
        (pod("resources: {limits: {nvidia.com/mig-1g.10gb: 2}}"), {"gpus": "mig-1g.10gb:2"}, ""),
        (pod("resources: {limits: {memory: 1G, cpu: 2000m}}"), {"memory": "954M", "cpus": 2}, ""),
        (pod("resources: {limits: {amd.com/gpu: 1}}"), {"gpus": 0}, "in another way"),
        (pod("securityContext: {runAsUser: 5}", "securityContext: {runAsGroup: 6}"), {"user": "5:6"}, ""),
        (pod("", "restartPolicy: OnFailure, activeDeadlineSeconds: 90"), {"time": "1m30s"}, "restartPolicy"),
        (pod("ports: [{containerPort: 80}]"), {"serve": True, "ports": [80]}, ""),
        (pod("ports: [{containerPort: 80}], command: [sleep, '9']"), {"serve": None}, ""),
        (
            pod("", "nodeSelector: {a: b}, tolerations: [{key: k, value: v, effect: NoSchedule}]"),
            {"kubernetes": {"node_selector": {"a": "b"}, "tolerations": ["k=v:NoSchedule"]}},
            "",
        ),
        (
            pod(
                "volumeMounts: [{name: v, mountPath: /d, readOnly: true}]",
                "volumes: [{name: v, hostPath: {path: /h}}]",
            ),
            {"mounts": ["/h:/d:ro"], "kubernetes": {"host_paths": True}},
            "",
        ),
        (
            pod("env: [{name: T, valueFrom: {secretKeyRef: {name: s, key: k}}}]"),
            {"secrets": ["T"], "kubernetes": None},
            "T (s/k)",
        ),
        (
            pod(
                "envFrom: [{configMapRef: {name: o}, prefix: P_}]", after=other("ConfigMap", "data: {A: '1'}")
            ),
            {"env": {"P_A": "1"}},
            "other objects: ConfigMap o",
        ),
        (pod().replace("IMG", "'nvcr.io/a/b:${TAG}'"), {"image": "nvcr.io/a/b:${TAG}"}, "you must fill in"),
        (job("completions: 9, parallelism: 2, completionMode: Indexed"), {"array": "0-8%2"}, "NGCFLOW_INDEX"),
        (
            job("completions: 2, parallelism: 2, completionMode: Indexed", "subdomain: s"),
            {"nodes": 2},
            "MASTER",
        ),
        (job("backoffLimit: 3, managedBy: x"), {"retries": 3}, "no such setting: spec.managedBy"),
        (DEPLOYMENT.replace("{selector: {app", "{type: NodePort, selector: {app"), {}, "set serve.public"),
    ],
)
def test_fields(text, expected, note):
    result = imported(text)
    assert {name: result.fields.get(name) for name in expected} == expected
    assert note in all_output(result)
    assert "does not render" not in all_output(result)


def test_an_autoscaler_gives_the_range():
    spec = "spec: {scaleTargetRef: {name: llm}, maxReplicas: 4, targetCPUUtilizationPercentage: 70}"
    serve = fields(DEPLOYMENT + other("HorizontalPodAutoscaler", spec))["serve"]
    assert (serve["replicas"], serve["metric"], serve["target"]) == ("1..4", "cpu", 70)


def test_what_no_field_says_still_reaches_kubernetes():
    text = pod(
        "env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, "
        "{name: URL, value: 'http://$(IP)'}], "
        "resources: {limits: {cpu: 500m}}, volumeMounts: [{name: shm, mountPath: /x}]",
        "hostIPC: true, volumes: [{name: shm, configMap: {name: m, defaultMode: 0755}}], "
        "initContainers: [{name: i, image: 'a:1', args: [1], volumeMounts: [{name: shm, mountPath: /y}]}]",
    )
    spec = objects_by_kind(fields(text))["Job"]["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert spec["hostIPC"] is True
    assert container["env"][-1] == {"name": "URL", "value": "http://$(IP)"}
    assert container["resources"]["limits"] == {"cpu": "500m"}
    assert {"name": "shm-volume", "configMap": {"name": "m", "defaultMode": 0o755}} in spec["volumes"]
    assert spec["initContainers"] == [
        {
            "name": "i",
            "image": "a:1",
            "args": ["1"],
            "volumeMounts": [{"name": "shm-volume", "mountPath": "/y"}],
        }
    ]
    assert "only Kubernetes gets these" in notes(text)


@pytest.mark.parametrize(
    "text",
    [
        pod("env: [{name: API_KEY, value: KEY_}, {name: B, value: x-$(API_KEY)}], args: [$(API_KEY)]"),
        pod("args: [--token, KEY_]"),
        pod("", "initContainers: [{name: i, image: 'a:1', env: [{name: HF_TOKEN, value: KEY_}]}]"),
        pod("", "initContainers: [{name: i, image: 'a:1', args: [--password, KEY_]}]"),
        pod("lifecycle: {postStart: {exec: {command: [sh, -c, 'wandb login KEY_']}}}"),
        pod(
            "livenessProbe: {httpGet: {port: 1, httpHeaders: [{name: X-Api-Key, value: KEY_}]}}",
            "restartPolicy: Never",
        ),
        pod("", "volumes: [{name: v, csi: {volumeAttributes: {accessKey: KEY_}}}]"),
        pod().replace("{name: p}", "{name: p, annotations: {a/token: KEY_}}"),
        pod("envFrom: [{secretRef: {name: o}}]", after=other("Secret", "stringData: {A: KEY_}")),
        pod("args: [KEY_]", after=other("Secret", f"data: {{a: {base64.b64encode(KEY.encode()).decode()}}}")),
    ],
)
def test_no_secret_is_shown(text):
    assert KEY not in all_output(imported(text.replace("KEY_", KEY)))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"Apply this:\n\n```yaml\n{text}```\n",
        lambda text: f"#!/bin/sh\nkubectl apply -f - <<'EOF'\n{text}EOF\n",
        lambda text: json.dumps(
            {"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}, indent="\t"
        ),
        lambda text: "\ufeff---\r\n" + text.replace("\n", "\r\n") + "---\r\n",
    ],
)
def test_other_forms_read_the_same(wrap):
    assert fields(wrap(DEPLOYMENT)) == fields(DEPLOYMENT)


def test_a_variable_with_the_value_of_a_secret_is_one():
    text = pod("env: [{name: A, value: opensesame}]", after=other("Secret", "stringData: {a: opensesame}"))
    assert fields(text)["secrets"] == ["A"]
    assert "opensesame" not in all_output(imported(text))


def test_a_nim_finds_its_key_in_the_secret_that_it_took_whole():
    text = pod("envFrom: [{secretRef: {name: ngc-api}}]").replace("IMG", "nvcr.io/nim/meta/llama:1.8.4")
    (container,) = objects_by_kind(fields(text))["Deployment"]["spec"]["template"]["spec"]["containers"]
    key = {"name": "NGC_API_KEY", "valueFrom": {"secretKeyRef": {"name": "ngc-api", "key": "NGC_API_KEY"}}}
    assert key in container["env"]


def test_a_container_is_chosen_by_its_name_or_its_objects():
    text = pod() + "---\n" + DEPLOYMENT
    assert fields(text)["name"] == "llm"
    assert fields(text, service="c")["image"] == fields(text, line=2)["image"] == IMAGE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (other("NIMService", "spec: {}"), 'kinds in it: "NIMService"'),
        (other("Job", "spec: {containers: []}"), "the Job has no spec.template.spec.containers"),
        (DEPLOYMENT.replace("replicas: 2", "replicas: {{ .Values.n }}"), "helm template"),
        (pod("env: [{name: A, value: {b: c}}]"), "value is not one value"),
        (job("parallelism: many"), "spec.parallelism is not a whole number"),
    ],
)
def test_faults(text, message):
    assert message in refusal(text)
