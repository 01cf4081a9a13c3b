"""A pod's status, as a state in plain words."""

from __future__ import annotations

from dataclasses import replace

from ngcflow.jobs.states import Copy
from ngcflow.schedulers.kubernetes.kubectl import Object
from ngcflow.schedulers.kubernetes.manifests.group import INIT_CONTAINER
from ngcflow.schedulers.kubernetes.pods import container_of
from ngcflow.schedulers.kubernetes.status import reasons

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
# By the init container that runs.
_PREPARING = {"code": "its code is being unpacked", INIT_CONTAINER: reasons.AWAITS_PEERS}


def of_pod(pod: Object) -> Copy:
    status = pod.get("status", {})
    node = pod["spec"].get("nodeName")
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    states = {item["name"]: item.get("state", {}) for item in containers}
    if status.get("phase", "Pending") == "Pending":
        return replace(_pending(pod, list(states.values())), node=node)

    main = states.get(container_of(pod), {})
    started = (main.get("running") or main.get("terminated") or {}).get("startedAt")
    running = Copy("running", node=node, started=started)
    if status["phase"] == "Running":
        return replace(running, reason=reasons.preemption_of(pod))
    end = _first_failure(list(states.values())) or main.get("terminated", {})
    return _ended(pod, replace(running, exit_code=end.get("exitCode"), ended=end.get("finishedAt")), end)


def _first_failure(states: list[Object]) -> Object | None:
    for state in states:
        end: Object = state.get("terminated", {})
        if end.get("exitCode"):
            return end
    return None


def _ended(pod: Object, copy: Copy, end: Object) -> Copy:
    status = pod["status"]
    preemption = reasons.preemption_of(pod)
    owners = pod["metadata"].get("ownerReferences")
    if preemption and owners is None:
        return replace(copy, state="failed", reason=preemption)
    if "deletionTimestamp" in pod["metadata"] and not owners:
        return replace(copy, state="cancelled")
    if status["phase"] == "Succeeded":
        return replace(copy, state="succeeded")
    if status["phase"] != "Failed":
        return replace(copy, state="unknown", reason="its node does not answer")
    if status.get("reason") == "DeadlineExceeded":
        return replace(copy, state="timeout")
    reason = end.get("message") or status.get("message")
    if end.get("reason") == "OOMKilled":
        reason = "it ran out of memory"
    return replace(copy, state="failed", reason=preemption or reason)


def _pending(pod: Object, states: list[Object]) -> Copy:
    conditions = pod.get("status", {}).get("conditions", [])
    scheduler = pod["spec"].get("schedulerName", "default-scheduler")
    if not pod["spec"].get("nodeName") and not conditions and scheduler != "default-scheduler":
        return Copy("pending", reason=f"{scheduler} has not tried to schedule it yet")
    for condition in conditions:
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return reasons.unscheduled(condition)
    for container in pod.get("status", {}).get("initContainerStatuses", []):
        if container["name"] in _PREPARING and "running" in container.get("state", {}):
            return Copy("pending", reason=_PREPARING[container["name"]])
    for state in states:
        if "waiting" in state:
            return _waiting(state["waiting"])
    return Copy("pending", reason="it is starting")


def _waiting(waiting: Object) -> Copy:
    name = waiting.get("reason", "it is starting")
    reason, stuck = _WAITING.get(name, (name, False))
    message = waiting.get("message", "")
    if len(message) > 400:
        # A runtime puts the cause last, after all that it was doing.
        message = f"{message[:150]} ... {message[-250:]}"
    if message:
        reason += f" ({message})"
    return Copy("pending", reason=reason, stuck=stuck)
