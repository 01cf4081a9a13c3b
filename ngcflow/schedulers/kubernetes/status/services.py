"""The status of a Deployment, a Knative Service or a NIMService, in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.jobs.events import was_cancelled
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import Copy, JobReport
from ngcflow.schedulers.kubernetes.kubectl import Object
from ngcflow.schedulers.kubernetes.lasting.objects import main_container
from ngcflow.schedulers.kubernetes.pods import container_of
from ngcflow.schedulers.kubernetes.status.pod_states import of_pod
from ngcflow.schedulers.kubernetes.status.reasons import NO_POD, refused

# One crash may be a race with the network or a volume.
_RESTARTS = 2


def report_of(
    record: Record, main: Object | None, pods: Sequence[Object], others: Sequence[Object]
) -> JobReport:
    name = record.place["name"]
    if main is None and record.lasting and record.scheduler_id and not was_cancelled(record, None):
        return JobReport({None: Copy("cancelled", reason="it was deleted from the cluster")}, name)
    if main is None:  # Its pods linger, and end by its deletion.
        return JobReport({}, name if pods else None)
    live = live_pods(pods)
    # The best replica stands for the service.
    copies = replicas_of(live)
    healthy = is_healthy(main)
    if healthy:
        copy = _with_its_update(_healthy(record, main, copies), main, live)
    elif copies:
        copy = copies[0]
    else:
        copy = without_replicas(main, live, others)
    image = None
    if record.lasting:
        image = main_container(main)["image"]
    return JobReport({None: copy}, name, healthy=healthy, address=_address(record, main, others), image=image)


def conditions_of(item: Object) -> dict[str, Object]:
    return {condition["type"]: condition for condition in item.get("status", {}).get("conditions", [])}


def holds(item: Object, condition: str) -> bool:
    return bool(conditions_of(item).get(condition, {}).get("status") == "True")


def is_ready(item: Object) -> bool:
    return holds(item, "Ready")


def is_healthy(main: Object) -> bool:
    """Knative goes on routing to the last good revision of a Service that is not ready."""
    status = main.get("status", {})
    is_routed = bool(status.get("latestReadyRevisionName")) and holds(main, "RoutesReady")
    return bool(status.get("readyReplicas")) or is_ready(main) or is_routed


def live_pods(pods: Sequence[Object]) -> list[Object]:
    """An evicted pod stays listed beside the one that replaces it."""
    return [
        pod
        for pod in pods
        if "deletionTimestamp" not in pod["metadata"] and pod.get("status", {}).get("phase") != "Failed"
    ]


def replicas_of(pods: Sequence[Object]) -> list[Copy]:
    """The best first."""
    copies = map(_of_replica, filter(_serves, pods))
    return sorted(copies, key=lambda copy: (copy.stuck, copy.state != "running", bool(copy.reason)))


def without_replicas(main: Object, pods: Sequence[Object], others: Sequence[Object]) -> Copy:
    return _of_download(others, pods) or _without_pods(main)


def _with_its_update(healthy: Copy, main: Object, pods: Sequence[Object]) -> Copy:
    """An update that does not get on would otherwise hide behind the replicas that it is to replace."""
    status = main.get("status", {})
    has_old_pods = status.get("replicas", 0) > status.get("updatedReplicas", 0)
    has_new_revision = status.get("latestCreatedRevisionName") != status.get("latestReadyRevisionName")
    if not has_old_pods and not has_new_revision:
        return healthy
    waiting = replicas_of([pod for pod in pods if not is_ready(pod)])
    new = waiting[-1] if waiting else _without_pods(main)
    if new.reason == NO_POD:
        return replace(healthy, reason="it is being updated")
    reason = (
        f"the old version still serves, as the new one is not ready: {new.reason or 'it is not healthy yet'}"
    )
    return replace(healthy, reason=reason, stuck=new.stuck)


def _healthy(record: Record, main: Object, replicas: list[Copy]) -> Copy:
    ready = main.get("status", {}).get("readyReplicas", 0)
    wanted = main["spec"].get("replicas", 0)
    reason = None
    if record.kind == "knative" and not replicas:
        reason = "it is scaled to zero"
    elif 0 < ready < wanted:
        reason = f"{ready} of {wanted} replicas are ready"
    if not replicas:
        return Copy("running", reason=reason)
    return replace(replicas[0], state="running", exit_code=None, stuck=False, reason=reason)


def _serves(pod: Object) -> bool:
    """A NIMCache's own pods have the operator's name in this label."""
    return bool(pod["metadata"].get("labels", {}).get("app") != "k8s-nim-operator")


def _of_replica(pod: Object) -> Copy:
    copy = of_pod(pod)
    if copy.state not in ("pending", "running"):
        return Copy("pending", reason=f"its pod is being replaced ({copy.reason or copy.state})")
    return _with_a_failed_preparation(pod, copy) or _with_its_exits(pod, copy)


def _with_a_failed_preparation(pod: Object, copy: Copy) -> Copy | None:
    """In a service's pod, an init container that fails is restarted without end."""
    if copy.state != "pending":
        return None
    for status in pod.get("status", {}).get("initContainerStatuses", []):
        last = last_exit(status)
        if last and last["exitCode"] and status["restartCount"] >= _RESTARTS:
            how = " ".join([f"code {last['exitCode']}", *last.get("message", "").split()])[:400]
            return replace(
                copy, reason=f"its init container {status['name']} keeps failing ({how})", stuck=True
            )
    return None


def _with_its_exits(pod: Object, copy: Copy) -> Copy:
    name = container_of(pod)
    for status in pod.get("status", {}).get("containerStatuses", []):
        last = last_exit(status)
        if status["name"] == name and last and not status.get("ready"):
            how = how_it_exited(last)
            if status["restartCount"] >= _RESTARTS and "running" not in status.get("state", {}):
                return replace(copy, state="pending", reason=f"its server keeps exiting ({how})", stuck=True)
            return replace(copy, reason=f"its server has exited, and is being restarted ({how})", stuck=False)
    return copy


def last_exit(status: Object) -> Object | None:
    """Of a container, whether or not it has been restarted since."""
    ended: Object | None = status.get("state", {}).get("terminated")
    return ended or status.get("lastState", {}).get("terminated")


def how_it_exited(ended: Object) -> str:
    if ended.get("reason") == "OOMKilled":
        return "it ran out of memory"
    if ended["exitCode"] in (137, 143):
        return f"code {ended['exitCode']}, as when Kubernetes stops it for failing its health check"
    return f"code {ended['exitCode']}"


def _of_download(others: Sequence[Object], pods: Sequence[Object]) -> Copy | None:
    caches = [item for item in others if item["kind"] == "NIMCache"]
    if not caches:
        return None
    status = caches[0].get("status", {})
    if status.get("state") in ("Ready", None):
        return None
    said = [item.get("message", "") for item in status.get("conditions", [])]
    # The operator stays NotReady for this, and never chooses again.
    if any("no profiles are selected" in message for message in said):
        reason = "none of the NIM's profiles fits its GPUs, engine and precision; name one in serve.profile"
        return Copy("pending", reason=reason, stuck=True)
    if status["state"] == "Failed":
        return Copy("pending", reason=f"its model could not be cached ({' '.join(said[-1:])})", stuck=True)
    for copy in map(of_pod, pods):
        if copy.state == "pending":
            return replace(copy, reason=f"the download of its model waits: {copy.reason}")
    return Copy("pending", reason="its model is being downloaded to the cache")


def _without_pods(main: Object) -> Copy:
    status = main.get("status", {})
    conditions = conditions_of(main)
    if conditions.get("ReplicaFailure"):
        return refused(Copy("pending"), conditions["ReplicaFailure"].get("message", ""))
    ready = conditions.get("Ready", {})
    # For Knative, a condition that is still open is Unknown.
    if status.get("state") == "Failed" or (main["kind"] == "Service" and ready.get("status") == "False"):
        said = (conditions.get("ConfigurationsReady", {}), conditions.get("Failed", {}), ready)
        message = next(filter(None, (condition.get("message") for condition in said)), "no reason is given")
        return Copy("pending", reason=f"its operator has given up ({message[:500]})", stuck=True)
    return Copy("pending", reason=NO_POD)


def _address(record: Record, main: Object, others: Sequence[Object]) -> str | None:
    if record.kind == "knative":
        return main.get("status", {}).get("url") or None
    host = f"{main['metadata']['name']}.{main['metadata']['namespace']}.svc"
    for service in (item for item in others if item["kind"] == "Service"):
        for ingress in service.get("status", {}).get("loadBalancer", {}).get("ingress", [])[:1]:
            host = ingress.get("hostname") or ingress.get("ip") or host
        if record.lasting and record.service:
            record = record._replace(service={**record.service, "port": service["spec"]["ports"][0]["port"]})
    return record.url(host)
