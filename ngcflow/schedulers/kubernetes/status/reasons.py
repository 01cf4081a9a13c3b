"""Why a pod waits or was stopped, in plain words, from what the schedulers and Kueue say."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ngcflow.jobs.states import Copy
from ngcflow.schedulers.kubernetes.kubectl import Object

NO_POD = "it has no pod yet"
SUSPENDED = "it is suspended, as by a queue that has not admitted it"
PREEMPTED = "it was preempted"
AWAITS_PEERS = "it waits for its other pods"

# In each table, the first that matches wins.
_UNSCHEDULED = {
    "Non-preemptible workload is over quota": "its project is over its quota, and it is not preemptible",
    "quota has reached the allowable limit": "its project is over its quota, and at its limit",
    r"(?i)over.?quota": "its project is over its quota",
    r"(?i)queue .*(does not exist|not found)": "its project or queue does not exist",
    r"Insufficient nvidia\.com/mig-": "no node has enough free MIG slices",
    r"Insufficient nvidia\.com/gpu|enough resources: GPU": "no node has enough free GPUs",
    "(?i)persistentvolumeclaim": "a volume's claim is missing or unbound",
    "Insufficient|enough resources": "no node has enough free CPUs or memory",
    r"(?s)(?=.*untolerated taint).*node affinity": "each node lacks its labels, or has a taint that bars it",
    "node affinity": "no node has the labels that it asks for",
    "untolerated taint": "each node has a taint that it does not tolerate",
    "(?i)gang|Resources were found for": "there is no room for all of its pods at once",
}
_PREEMPTIONS = {
    # KAI's words when it reclaims for another queue, which it may only from one that is over its quota.
    "was preempted by workload|(?i:reclaim|over.?quota)": f"{PREEMPTED}, as its project was over its quota",
    "bin packing": f"{PREEMPTED}, to pack the cluster's jobs closer",
    r"(?i)higher.priority|prioritization|^Preempted by": f"{PREEMPTED} for work of higher priority",
    r"(?i)preempt": PREEMPTED,
}
_REFUSALS = {
    "exceeded quota": "it is over the namespace's quota",
    "failed quota": "the namespace's quota requires cpus and memory to be set",
    "no PriorityClass": "its PriorityClass does not exist",
    "violates PodSecurity": "the namespace's Pod Security level forbids it",
    "denied (the )?request|any security context constraint": "a policy of the cluster forbids it",
    r"RuntimeClass \S+ not found": "its RuntimeClass does not exist",
    "m(ax|in)imum .* usage per": "it is outside the namespace's LimitRange",
    " is invalid: ": "its pod is not valid",
}


def _words(table: dict[str, str], message: str) -> str | None:
    for pattern, words in table.items():
        if re.search(pattern, message):
            return words
    return None


def unscheduled(condition: Object) -> Copy:
    if condition.get("reason") == "SchedulingGated":
        return Copy("pending", reason=SUSPENDED)
    message = re.split(" preemption:| no new claims", condition.get("message", ""))[0].rstrip("., \n")
    sizes = re.search(r"requested ([\d.]*\d) GPUs, but \S+ quota is (\d+\.?\d*) GPUs", message)
    words = _words(_UNSCHEDULED, message) or "no node can take it"
    is_too_big = bool(sizes and sizes[1].count(".") < 2 and float(sizes[1]) > float(sizes[2]))
    return Copy("pending", reason=f"{words} ({' '.join(message.split())[:500]})", stuck=is_too_big)


def preemption_of(pod: Object) -> str | None:
    for condition in pod.get("status", {}).get("conditions", []):
        if condition["type"] == "DisruptionTarget" and condition["status"] == "True":
            if condition.get("reason") != "PreemptionByScheduler":
                return None
            return _words(_PREEMPTIONS, condition.get("message", "")) or PREEMPTED
    return None


def wants_events(copy: Copy) -> bool:
    """A pod that was refused, or that is gone, has left only events."""
    if PREEMPTED in (copy.reason or ""):
        return False
    if copy.state == "pending":
        return not copy.node and not copy.stuck
    was_stopped = copy.exit_code is None or (copy.exit_code in (137, 143) and not copy.reason)
    return copy.state == "failed" and was_stopped


def with_events(copy: Copy, name: str, events: Sequence[Object], *, whole: bool) -> Copy:
    """Unless the copy is the `whole` job, there is no telling whether a preemption was its own."""
    # Pods, pod groups and Kueue's workloads all have the job's name in theirs.
    own = [event for event in events if f"-{name}-" in f"-{event['involvedObject'].get('name')}-"]
    own.sort(key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "", reverse=True)

    def latest(*reasons: str) -> str:
        for event in own:
            if event.get("reason") in reasons:
                return str(event.get("message", ""))[:500]
        return ""

    refusal = latest("FailedCreate", "FailedCreatePod", "ValidationError")
    not_admitted = latest("Pending", "Inadmissible")
    if copy.reason == NO_POD and refusal:
        copy = refused(copy, refusal)
    elif copy.reason == SUSPENDED and not_admitted:
        copy = replace(copy, reason=f"Kueue has not admitted it ({not_admitted})")
    if whole:
        return after(_words(_PREEMPTIONS, latest("Evict", "Preempted", "Stopped")), copy)
    return copy


def after(preemption: str | None, copy: Copy) -> Copy:
    """The same state, with word that it was preempted before that."""
    if not preemption or PREEMPTED in (copy.reason or ""):
        return copy
    now = {"pending": f"; now {copy.reason}", "running": ", and has started again"}
    # It has run, so it is not given up as one that can never start.
    return replace(copy, reason=preemption + now.get(copy.state, ""), refused=False)


def refused(copy: Copy, message: str) -> Copy:
    """One whose controller cannot make its pods, and has said why."""
    words = _words(_REFUSALS, message)
    if not words:
        return replace(copy, reason=f"{NO_POD}: {message}")
    will_last = "exceeded quota" not in message
    return replace(copy, reason=f"{NO_POD}, as {words} ({message})", stuck=will_last, refused=will_last)
