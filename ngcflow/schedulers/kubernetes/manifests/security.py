"""Pods that pass the Pod Security level that the site names."""

from __future__ import annotations

from collections.abc import Sequence

from ngcflow.schedulers.kubernetes.kind import kind_of
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

_FIELD = "kubernetes.pod_security"
# Most of NGC's images run as root, and the NIMs as this user.
_STAND_IN_USER = 1000


def is_confined(plan: Plan) -> bool:
    return plan.scheduler_settings.get("pod_security") in ("baseline", "restricted")


def is_restricted(plan: Plan) -> bool:
    return plan.scheduler_settings.get("pod_security") == "restricted"


def replaces_user(plan: Plan) -> bool:
    """Whether the pod cannot be left to its image's user."""
    return is_restricted(plan) and plan.user == "image" and kind_of(plan) != "nim"


def restricted(plan: Plan, pod: Object) -> Object:
    """The pod's spec with what the level `restricted` demands, if the site asks for that."""
    if not is_restricted(plan) or kind_of(plan) == "nim":
        return pod
    of_the_pod: Object = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    if replaces_user(plan):
        of_the_pod["runAsUser"] = Commented(_STAND_IN_USER, "the image's own may be root")
        of_the_pod["runAsGroup"] = _STAND_IN_USER
    of_a_container: Object = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}

    pod = dict(pod)
    if kind_of(plan) == "knative":  # It takes a pod's own context only if a flag is on.
        of_a_container |= of_the_pod
    else:
        pod["securityContext"] = pod.get("securityContext", {}) | of_the_pod
    for key in ("initContainers", "containers"):
        if key in pod:
            pod[key] = [container | {"securityContext": of_a_container} for container in pod[key]]
    return pod


def check(plan: Plan, volumes: Sequence[Object], uid: int | None, findings: Findings) -> None:
    """`uid` is the one that the workload asks for, if it does."""
    if not is_confined(plan):
        return
    forbids = f"the Pod Security level {plan.scheduler_settings['pod_security']} forbids"
    for volume in volumes:
        if "hostPath" in volume:
            message = f"{forbids} a hostPath, and {volume['hostPath']['path']} would be one."
            findings.error(
                _FIELD, message, "Put it on one of the site's kubernetes.volumes, or leave it out."
            )
    if not is_restricted(plan):
        return
    kind = kind_of(plan)
    if kind == "mpijob":
        findings.error(
            _FIELD, f"{forbids} root, and an MPIJob must run as root.", "Use one node, or another namespace."
        )
    elif uid == 0:
        findings.error("user", f"{forbids} root.", "Leave out user, or write one such as 1000:1000.")
    if kind == "nim":
        findings.note(_FIELD, f"{_FIELD} is not applied: the NIM operator makes its own pods.")
    if kind == "pytorchjob" and plan.workload.nodes > 1 and plan.scheduler_settings.get("master", True):
        message = f"{forbids} the init container that the training operator adds to workers by default."
        findings.note(_FIELD, message, "To do without that container, write  kubernetes: {master: false}")
