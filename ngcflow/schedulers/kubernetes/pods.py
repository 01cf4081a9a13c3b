"""A job's pods."""

from __future__ import annotations

from ngcflow.jobs.record import Record
from ngcflow.jobs.refusals import no_answer
from ngcflow.schedulers.kubernetes.kind import INDEX_LABEL, TYPE_LABEL
from ngcflow.schedulers.kubernetes.kubectl import Object, ask, items_of

INSTANCE = "app.kubernetes.io/instance"
# The NIM operator labels its pods with this in place of INSTANCE.
NAME = "app.kubernetes.io/name"
# The workload's container, under the names that the operators give it.
CONTAINERS = ("main", "pytorch", "node", "nim-leader")


def selector_of(record: Record) -> str:
    label = NAME if record.kind == "nim" else INSTANCE
    selector = f"--selector={label}={record.place['name']}"
    if "version" in record.place:
        selector += f",{record.place['version']}"
    return selector


def pods_of(record: Record) -> list[Object]:
    return list_pods(record)[0]


def list_pods(record: Record) -> tuple[list[Object], str | None]:
    """Oldest first, and why there was no answer. A NIM's include those that download its model."""
    if record.is_past_version:
        return [], None
    done = ask(record.place, "get", "pods", selector_of(record), "--output=json")
    pods = [pod for pod in items_of(done) if isinstance(pod.get("spec"), dict)]
    pods.sort(key=lambda pod: (pod["metadata"].get("creationTimestamp") or "", index_of(pod) or 0))
    if done.code:
        return pods, no_answer("Kubernetes", done)
    return pods, None


def index_of(pod: Object) -> int | None:
    """Its number in an array, or among the nodes. A master is node 0."""
    labels = pod["metadata"].get("labels", {})
    index = pod["metadata"].get("annotations", {}).get("batch.kubernetes.io/job-completion-index")
    if index is None and TYPE_LABEL in labels:
        index = labels.get(INDEX_LABEL)
        for variable in pod["spec"]["containers"][0].get("env", []):
            if variable["name"] == "PET_NODE_RANK" and "value" in variable:
                index = variable["value"]
    if index and index.isdecimal():
        return int(index)
    return None


def container_of(pod: Object) -> str:
    names: list[str] = [container["name"] for container in pod["spec"].get("containers", [])] or ["main"]
    for name in names:
        if name in CONTAINERS or name.endswith("-ctr"):
            return name
    return names[0]


def is_mpi_worker(pod: Object) -> bool:
    """It only takes commands: the ranks' output and exit code are the launcher's."""
    return bool(pod["metadata"].get("labels", {}).get("training.kubeflow.org/job-role") == "worker")
