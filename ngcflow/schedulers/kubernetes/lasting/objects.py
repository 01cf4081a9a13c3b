"""The objects that a cluster has under one name."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ngcflow.errors import Problem, Unreachable
from ngcflow.jobs.refusals import no_answer
from ngcflow.processes import Background, Done
from ngcflow.schedulers.kubernetes.cluster import at
from ngcflow.schedulers.kubernetes.kubectl import Object, ask, is_whole_list, items_of
from ngcflow.schedulers.kubernetes.pods import INSTANCE
from ngcflow.tools import output_of

MANAGED_BY = "app.kubernetes.io/managed-by"
OURS = f"{MANAGED_BY}=ngcflow"
TIMER_SUFFIX = "-limit"
_NO_VERDICT = r"(?i)time.?out|timed out|deadline|did not answer|EOF|connection (reset|lost)|InternalError|^$"
_NOT_FOR_US = (b"doesn't have a resource type", b"could not find the requested resource", b"(Forbidden)")


class ObjectKind(NamedTuple):
    group: str
    kind: str
    resource: str
    companions: tuple[str, ...] = ()
    """The resources that a manifest may have beside it, other than ConfigMaps."""


_CLAIMS = "resourceclaimtemplates.resource.k8s.io"
_OF_NODES = (_CLAIMS, "computedomains.resource.nvidia.com")
KINDS = {
    "deployment": ObjectKind(
        "apps", "Deployment", "deployments", ("services,horizontalpodautoscalers", _CLAIMS)
    ),
    "knative": ObjectKind("serving.knative.dev", "Service", "services.serving.knative.dev"),
    "nim": ObjectKind(
        "apps.nvidia.com", "NIMService", "nimservices.apps.nvidia.com", ("nimcaches.apps.nvidia.com",)
    ),
    "job": ObjectKind("batch", "Job", "jobs", ("services", *_OF_NODES)),
    "pod": ObjectKind("", "Pod", "pods", (_CLAIMS,)),
    "pytorchjob": ObjectKind("kubeflow.org", "PyTorchJob", "pytorchjobs.v1.kubeflow.org", _OF_NODES),
    # The runtime has the TrainJob's name, and holds all that there is to know of its pods.
    "trainjob": ObjectKind(
        "trainer.kubeflow.org",
        "TrainingRuntime",
        "trainingruntimes.trainer.kubeflow.org",
        ("trainjobs.trainer.kubeflow.org", *_OF_NODES),
    ),
    "mpijob": ObjectKind("kubeflow.org", "MPIJob", "mpijobs.v2beta1.kubeflow.org", _OF_NODES),
}
SERVICE_KINDS = ("deployment", "knative", "nim")


def kind_of_main(item: Object) -> str | None:
    """None for an object that is not the main one of a manifest."""
    for name, known in KINDS.items():
        if (_group(item), item["kind"]) == (known.group, known.kind):
            return name
    return None


def reference(item: Object) -> str:
    """As kubectl takes it."""
    resource = f"{item['kind'].lower()}.{_group(item)}".rstrip(".")
    return f"{resource}/{item['metadata']['name']}"


def _group(item: Object) -> str:
    return str(item.get("apiVersion")).rpartition("/")[0]


def is_from_a_manifest(item: Object) -> bool:
    """Controllers copy our labels to the objects that they make."""
    metadata = item["metadata"]
    labels = at(metadata, "labels")
    owners = {owner.get("name") for owner in metadata.get("ownerReferences") or ()}
    owners.discard(f"{labels.get(INSTANCE)}{TIMER_SUFFIX}")
    return labels.get(MANAGED_BY) == "ngcflow" and not owners and "deletionTimestamp" not in metadata


def _list_ours(place: Mapping[str, str], resources: str, selector: str) -> list[Object]:
    """Without the kinds that the cluster lacks, or that the user may not list."""
    labels = ",".join(filter(None, [OURS, selector]))
    done = ask(place, "get", resources, f"--selector={labels}", "--output=json")
    is_answered = done.code == 0 and is_whole_list(done)
    if not is_answered and not any(words in done.stderr for words in _NOT_FOR_US):
        raise silence(done)
    return [item for item in items_of(done) if is_from_a_manifest(item)]


def silence(done: Done) -> Unreachable:
    remedy = "Check the context with:  kubectl config current-context"
    return Unreachable(Problem(f"{no_answer('Kubernetes', done)}.", remedy))


def list_side_by_side(place: Mapping[str, str], groups: Sequence[str], selector: str) -> list[Object]:
    """A call for each group, as kubectl lists nothing if the cluster lacks one kind that it is asked for."""
    lists = [Background(partial(_list_ours, place, group, selector)) for group in groups]
    return [item for listed in lists for item in listed.result()]


def objects_of(place: Mapping[str, str], kind: str) -> list[Object]:
    """The main object comes first."""
    selector = f"{INSTANCE}={place['name']}"
    config_maps = Background(partial(_config_maps, place, selector))
    objects = list_side_by_side(place, [KINDS[kind].resource, *KINDS[kind].companions], selector)
    return objects + config_maps.result()


def _config_maps(place: Mapping[str, str], selector: str) -> list[Object]:
    """Only their names. Any form but the table would bring their megabytes of code along."""
    done = ask(place, "get", "configmaps", f"--selector={OURS},{selector}", "--no-headers")
    if done.code and b"(Forbidden)" not in done.stderr:
        raise silence(done)
    names = re.findall(r"(?m)^[a-z0-9][a-z0-9.-]*(?= )", output_of(done))
    return [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} for name in names]


def delete(place: Mapping[str, str], references: Sequence[str]) -> Done:
    return ask(place, "delete", "--ignore-not-found", "--wait=false", *references)


def has_no_verdict(failed: Done) -> bool:
    """Whether a change that kubectl reports as failed may have been made all the same."""
    return bool(re.search(_NO_VERDICT, failed.stderr.decode(errors="replace")))


def pod_of(main: Object) -> Object:
    """The spec of its pods. A NIMService has that of its one container in its own."""
    spec = main["spec"]
    if main["kind"] == "NIMService":
        image = ":".join(filter(None, map(at(spec, "image").get, ("repository", "tag"))))
        return {**spec, "containers": [{**spec, "image": image}]}
    if main["kind"] == "TrainingRuntime":
        spec = spec["template"]["spec"]["replicatedJobs"][0]["template"]["spec"]
    roles = spec.get("pytorchReplicaSpecs") or spec.get("mpiReplicaSpecs")
    if roles:
        spec = roles.get("Worker") or next(iter(roles.values()))
    return at(spec, "template", "spec") or at(main, "spec")


def main_container(main: Object) -> Object:
    container: Object = pod_of(main)["containers"][0]
    return container
