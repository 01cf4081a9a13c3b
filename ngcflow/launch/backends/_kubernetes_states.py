"""A Job's and its pods' status, in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ngcflow.launch.records import Record
from ngcflow.launch.states import Copy, indices_in

Object = dict[str, Any]

# True marks one that never clears by itself.
_WAITING = {
    "ErrImagePull": ("its image cannot be pulled", False),
    "ImagePullBackOff": ("its image cannot be pulled; check the name, and kubernetes.pull_secret", True),
    "InvalidImageName": ("its image's name is not valid", True),
    "ErrImageNeverPull": ("its image is not on the node, and may not be pulled", True),
    "CreateContainerConfigError": ("something that it needs, such as a Secret, is missing", True),
    "ContainerCreating": ("its image is being pulled, or its volumes mounted", False),
    "PodInitializing": ("its folders are being made", False),
}
_UNSCHEDULED = {
    "Insufficient nvidia.com/gpu": "no node has enough free GPUs",
    "persistentvolumeclaim": "a volume's claim is missing or unbound",
    "node affinity": "no node has the labels that it asks for",
    "Insufficient": "no node has enough free CPUs or memory",
}


def index_of(pod: Object) -> int | None:
    index = pod["metadata"].get("annotations", {}).get("batch.kubernetes.io/job-completion-index")
    return None if index is None else int(index)


def copies_of(
    record: Record, job: Object | None, pods: Sequence[Object], refusal: str | None
) -> dict[int | None, Copy]:
    newest = {
        index_of(pod): pod for pod in sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
    }
    states = {index: _of_pod(pod) for index, pod in newest.items()}
    if job is None:
        # The pods of a deleted Job linger, and end by its deletion.
        return {None: states[None]} if record.runtime == "pod" else {}
    status = job.get("status", {})
    conditions = {item["type"]: item for item in status.get("conditions", []) if item["status"] == "True"}
    waiting = Copy("pending", reason="it has no pod yet" + f": {refusal}" * bool(refusal))
    if "Suspended" in conditions:
        waiting = Copy("pending", reason="it is suspended, as by a queue that has not admitted it")
    failure = conditions.get("Failed")

    def settled(copies: list[Copy], succeeded: bool, failed: bool) -> Copy:
        """The Job decides whether it is over, as it may replace a pod that ended."""
        if succeeded:
            return replace(next(iter(copies), waiting), state="succeeded", exit_code=0, reason=None)
        return _cause(copies, failure or {}) if failed else _under_way(copies) or waiting

    if len(record.indices) == 1:
        return {None: settled(list(states.values()), "Complete" in conditions, bool(failure))}
    complete, lost = (set(indices_in(status.get(key) or "")) for key in ("completedIndexes", "failedIndexes"))
    return {
        index: settled([states[at]] if at in states else [], at in complete, at in lost or bool(failure))
        for at, index in enumerate(record.indices)
    }


def _cause(copies: list[Copy], failure: Object) -> Copy:
    """The pod that failed first, as the others were stopped for it."""
    if failed := [copy for copy in copies if copy.state in ("failed", "timeout")]:
        return min(failed, key=lambda copy: copy.ended or "~")
    by_deadline = failure.get("reason") == "DeadlineExceeded"
    return Copy("timeout" if by_deadline else "failed", reason=failure.get("message"))


def _under_way(copies: list[Copy]) -> Copy | None:
    """A pod that waits holds up the others."""
    for state in ("pending", "running"):
        if found := [copy for copy in copies if copy.state == state]:
            return found[0]
    return replace(copies[0], state="running", exit_code=None, reason=None, ended=None) if copies else None


def _of_pod(pod: Object) -> Copy:
    status, node = pod.get("status", {}), pod["spec"].get("nodeName")
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    states = {item["name"]: item.get("state", {}) for item in containers}
    if status.get("phase", "Pending") == "Pending":
        return _pending(status, list(states.values()))
    failures = [
        state["terminated"] for state in states.values() if state.get("terminated", {}).get("exitCode")
    ]
    main = states.get("main", {})
    end = next(iter(failures), main.get("terminated", {}))
    started = (main.get("running") or main.get("terminated") or {}).get("startedAt")
    copy = Copy("running", end.get("exitCode"), None, False, node, started, end.get("finishedAt"))
    if status["phase"] == "Running":
        return replace(copy, exit_code=None, ended=None)
    if "deletionTimestamp" in pod["metadata"] and not pod["metadata"].get("ownerReferences"):
        return replace(copy, state="cancelled")
    if status["phase"] == "Succeeded":
        return replace(copy, state="succeeded")
    if status["phase"] != "Failed":
        return replace(copy, state="unknown", reason="its node does not answer")
    if status.get("reason") == "DeadlineExceeded":
        return replace(copy, state="timeout")
    reason = (
        "it ran out of memory"
        if end.get("reason") == "OOMKilled"
        else end.get("message") or status.get("message")
    )
    return replace(copy, state="failed", reason=reason)


def _pending(status: Object, states: list[Object]) -> Copy:
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            message = (
                condition.get("message", "")
                .partition(" preemption:")[0]
                .partition(" no new claims")[0]
                .rstrip("., ")
            )
            words = next(
                (words for clue, words in _UNSCHEDULED.items() if clue in message), "no node can take it"
            )
            return Copy("pending", reason=f"{words} ({message})")
    for waiting in (state["waiting"] for state in states if "waiting" in state):
        words, stuck = _WAITING.get(
            waiting.get("reason", ""), (waiting.get("reason", "it is starting"), False)
        )
        detail = f" ({waiting['message'][:300]})" if waiting.get("message") else ""
        return Copy("pending", reason=words + detail, stuck=stuck)
    return Copy("pending", reason="it is starting")
