"""The Job or Pod, with the Service and ConfigMap that it needs."""

from __future__ import annotations

import re

from ngcflow.errors import printable
from ngcflow.render.artifact import Artifact
from ngcflow.render.kubernetes import manifest
from ngcflow.render.kubernetes.manifest import Explained, Object, without_empty
from ngcflow.render.kubernetes.patch import patched
from ngcflow.render.kubernetes.pod import DEFAULT_SECRET, index_needs_shell, pod_spec
from ngcflow.render.kubernetes.storage import Storage
from ngcflow.workload import paths
from ngcflow.workload.findings import Findings
from ngcflow.workload.local_facts import LocalFacts
from ngcflow.workload.plan import Plan

_MAX_COPIES = 100_000


def render(plan: Plan, facts: LocalFacts, findings: Findings) -> Artifact:
    name, settings = object_name(plan), plan.blocks["kubernetes"]
    _check(plan, name, findings)
    labels = {"app.kubernetes.io/managed-by": "ngcflow", "app.kubernetes.io/instance": name}

    def make(version: str, kind: str, fields: Object) -> Object:
        metadata = without_empty(name=name, namespace=settings.get("namespace"), labels=labels)
        return {
            "apiVersion": version,
            "kind": kind,
            **fields,
            "metadata": metadata | fields.get("metadata", {}),
        }

    storage = Storage(plan, facts, name, findings)
    pod = pod_spec(plan, facts, name, storage, findings)
    if plan.target.runtime == "pod":
        main = make("v1", "Pod", {"metadata": {}, "spec": pod})
    else:
        spec = {**_completions(plan), "template": {"metadata": {"labels": labels}, "spec": pod}}
        main = make("batch/v1", "Job", {"metadata": {}, "spec": spec})

    objects = [make("v1", "ConfigMap", storage.config_map)] if storage.config_map else []
    if plan.workload.nodes > 1:
        service = {
            "clusterIP": Explained("None", "only names for the pods, so that they find node 0"),
            "publishNotReadyAddresses": True,
            "selector": labels,
        }
        objects.append(make("v1", "Service", {"metadata": {}, "spec": service}))
    objects.append(patched(main, settings.get("patch", {}), findings))

    filename = f"{plan.name}.{plan.target.name}.yaml"
    header = (
        f"# {plan.name}: {printable(str(plan.workload.image))}\n"
        f"# Written by ngcflow for {plan.target.name}. Submit it with: kubectl apply -f {filename}\n"
    )
    return Artifact(header + manifest.dump(objects), plan.target.name, filename)


def object_name(plan: Plan) -> str:
    """A DNS label, with room for the index that an indexed Job adds to its pods' host names."""
    full = re.sub(r"[^a-z0-9]+", "-", f"{plan.name}-{plan.job_id or ''}".lower()).strip("-")
    full = full if full[0].isalpha() else f"job-{full}"
    if len(full) <= 56:
        return full
    from zlib import crc32

    return f"{full[:47].rstrip('-')}-{crc32(full.encode()):08x}"


def _completions(plan: Plan) -> Object:
    array, nodes, retries = plan.workload.array, plan.workload.nodes, plan.workload.retries
    if array and array.size > 1:
        own = Explained(0, "a copy that fails is not retried, and stops no other")
        return {
            "completionMode": "Indexed",
            "completions": array.size,
            "parallelism": min(array.limit or array.size, array.size),
            "backoffLimitPerIndex": retries or own,
            **(_failure_policy("FailIndex") if retries else {}),
        }
    indexed = {"completionMode": "Indexed", "completions": nodes, "parallelism": nodes} if nodes > 1 else {}
    if retries:
        return {**indexed, "backoffLimit": retries, **_failure_policy("FailJob")}
    return {**indexed, "backoffLimit": Explained(0, "the default would run a failed job 6 more times")}


def _failure_policy(fail: str) -> Object:
    own_error = {"containerName": "main", "operator": "NotIn", "values": [143]}
    rules = [
        {
            "action": Explained("Ignore", "preemption and a lost node do not count"),
            "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}],
        },
        {
            "action": Explained(fail, "a program's own error; 143 is SIGTERM at the time limit"),
            "onExitCodes": own_error,
        },
    ]
    return {"podFailurePolicy": {"rules": rules}}


def _check(plan: Plan, name: str, findings: Findings) -> None:
    workload, settings = plan.workload, plan.blocks["kubernetes"]
    elsewhere = "Use one node, or the target pyxis, slurm-apptainer or pbs."
    if workload.pass_env:
        message = "pass_env: a pod has no host to copy variables from."
        findings.error("pass_env", message, "Give the values under env, or list the names under secrets.")
    if workload.mpi and workload.nodes > 1:
        findings.error("mpi", "a Kubernetes Job cannot start MPI ranks on several nodes.", elsewhere)
    if workload.nodes > _MAX_COPIES:
        findings.error("nodes", f"a Kubernetes Job has at most {_MAX_COPIES:,} pods.", "Ask for fewer.")
    if plan.devices:
        remedy = "Ask for the device plugin's resource in kubernetes.patch, and remove devices."
        findings.error("devices", "a pod cannot be given device files.", remedy)
    if plan.workdir and plan.workdir.variables:
        message = f"workdir: a pod has no ${{{plan.workdir.variables[0]}}} to expand."
        findings.error("workdir", message, "Write the path in full.")
    if workload.array and workload.array.size > 1:
        _check_array(plan, elsewhere, findings)

    if plan.setup:
        findings.note("setup", "the site's setup is not run: Kubernetes has no login shell on its nodes.")
    if workload.secrets and "secret" not in settings:
        message = f"secrets are read from the Secret {DEFAULT_SECRET}, which must have a key for each."
        findings.note("secrets", message, "Name another with kubernetes.secret.")
    for port in workload.ports:
        kind = "pod" if plan.target.runtime == "pod" else "job"
        remedy = f"Reach it with:  kubectl port-forward {kind}/{name} {port.host}:{port.container}"
        findings.note(
            "ports", f"port {port.container} is not published outside the cluster.", remedy, item=port
        )


def _check_array(plan: Plan, elsewhere: str, findings: Findings) -> None:
    array = plan.workload.array
    assert array
    from_zero = f"Count from zero:  array: 0-{array.size - 1}"
    if plan.target.runtime == "pod":
        findings.error("array", "a Pod is one copy, so it cannot be an array.", "Use the target k8s.")
    elif plan.workload.nodes > 1:
        findings.error("array", "a Kubernetes Job is an array or has several nodes, never both.", elsewhere)
    elif array.size > _MAX_COPIES:
        findings.error("array", f"a Kubernetes Job has at most {_MAX_COPIES:,} copies.", "Split the range.")
    elif index_needs_shell(plan) and not plan.argv:
        message = "without a command, Kubernetes can only number the copies 0, 1, 2 and so on."
        findings.error("array", message, from_zero, needs="command")
    elif index_needs_shell(plan) and plan.output and paths.INDEX in plan.output.variables:
        findings.error(
            "array", "in a path, Kubernetes can only put an {index} of 0, 1, 2 and so on.", from_zero
        )
