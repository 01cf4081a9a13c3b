"""The warnings among the events of a job's pods."""

from __future__ import annotations

from ngcflow.jobs.record import Record
from ngcflow.schedulers.kubernetes.kubectl import Object, ask, events_of
from ngcflow.schedulers.kubernetes.pods import container_of, pods_of
from ngcflow.schedulers.kubernetes.status.services import last_exit

_KEPT = "warnings"


def warnings_of(record: Record) -> list[str]:
    if record.is_past_version:
        return record.read(_KEPT).splitlines()
    pods = pods_of(record)
    names = [pod["metadata"]["name"] for pod in pods] or [record.place.get("name")]
    placed = [pod["metadata"]["name"] for pod in pods if pod["spec"].get("nodeName")]
    done = ask(record.place, "get", "events", "--field-selector=type=Warning", "--output=json")
    exited = _exited_by_themselves(record, pods)
    warnings = []
    for event in events_of(done):
        name = event["involvedObject"].get("name")
        is_past = event.get("reason") == "FailedScheduling" and name in placed
        # Probes fail until any server is up, and after it has exited. They are not why it exited.
        is_a_symptom = event.get("reason") == "Unhealthy" and name in exited
        if name in names and not is_past and not is_a_symptom:
            warnings.append(f"{event.get('reason')}: {event.get('message', '')}")
    return warnings


def _exited_by_themselves(record: Record, pods: list[Object]) -> set[str]:
    """The pods whose server has exited, and was not stopped for failing a probe. Its code cannot tell."""
    exited = set()
    for pod in pods:
        for status in pod.get("status", {}).get("containerStatuses", []):
            if status["name"] == container_of(pod) and last_exit(status):
                exited.add(pod["metadata"]["name"])
    if not exited or not record.service:
        return set()
    done = ask(record.place, "get", "events", "--field-selector=reason=Killing", "--output=json")
    if done.code:
        return set()
    stopped = [event for event in events_of(done) if "probe, will be restarted" in event.get("message", "")]
    return exited - {event["involvedObject"].get("name") for event in stopped}


def keep_warnings(record: Record) -> None:
    """Once its pods are gone, nothing tells their events from those of another version."""
    record.mark(_KEPT, "".join(" ".join(warning.split()) + "\n" for warning in warnings_of(record)))
