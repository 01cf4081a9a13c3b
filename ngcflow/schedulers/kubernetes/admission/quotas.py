"""Whether a namespace's ResourceQuotas can ever hold a job."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ngcflow.schedulers.kubernetes.admission.demands import Demand, in_words
from ngcflow.schedulers.kubernetes.admission.nodes import Verdict, field_of, holds
from ngcflow.schedulers.kubernetes.kubectl import Object
from ngcflow.schedulers.kubernetes.quantities import amounts

_FIELDS = {"cpu": "cpus: 8", "memory": "memory: 64G"}


def judge(demands: Sequence[Demand], quotas: Sequence[Object], ranges: Sequence[Object]) -> Iterator[Verdict]:
    for quota in quotas:
        in_scope = [demand for demand in demands if _is_in_scope(demand, quota["spec"])]
        for key, limit in amounts(quota["spec"].get("hard")).items():
            verdict = _judge_omission(in_scope, quota, key, ranges) or _judge_limit(
                in_scope, quota, key, limit
            )
            if verdict:
                yield verdict


def _judge_omission(
    demands: Sequence[Demand], quota: Object, key: str, ranges: Sequence[Object]
) -> Verdict | None:
    resource = _resource_of(key)
    if resource not in _FIELDS or _has_default(ranges, resource):
        return None
    if not demands or any(_amount(demand, key) for demand in demands):
        return None
    message = (
        f"the quota {quota['metadata']['name']} counts {resource}, so it refuses a pod that asks for none."
    )
    return Verdict(
        field_of(resource), message, f"Add {_FIELDS[resource]}, or what the job needs.", never=True
    )


def _judge_limit(demands: Sequence[Demand], quota: Object, key: str, limit: Fraction) -> Verdict | None:
    resource = _resource_of(key)
    needed = counted(demands, quota, key)
    at_full_scale = sum(demand.most * _amount(demand, key) for demand in demands)
    used = amounts(quota.get("status", {}).get("used")).get(key, Fraction(0))
    name = quota["metadata"]["name"]
    field = field_of(resource)
    allows = f"the quota {name} allows {in_words(resource, limit)}"

    if needed > limit:
        message = f"the job can never fit: it needs {in_words(resource, needed)}, and {allows}."
        return Verdict(field, message, "Ask for less, or use another namespace.", never=True)
    if needed and needed + used > limit:
        return Verdict(field, f"the job must wait: {allows}, with {in_words(resource, used)} in use.")
    if at_full_scale > limit:
        return Verdict(
            "serve.replicas", f"the service cannot reach its maximum number of replicas: {allows}."
        )
    return None


def counted(demands: Sequence[Demand], quota: Object, key: str) -> Fraction:
    """How much of one of the quota's limits these pods take."""
    in_scope = [demand for demand in demands if _is_in_scope(demand, quota["spec"])]
    return Fraction(sum(demand.pods * _amount(demand, key) for demand in in_scope))


def _resource_of(key: str) -> str:
    return key.removeprefix("limits.").removeprefix("requests.").removeprefix("count/")


def _amount(demand: Demand, key: str) -> Fraction:
    """What one pod counts against that key of a quota."""
    resource = _resource_of(key)
    if resource == "pods":
        return Fraction(1)
    # For a GPU, Kubernetes counts only the key that starts with `requests`.
    if "/" in resource and not key.startswith("requests."):
        return Fraction(0)
    part = "limits" if key.startswith("limits.") else "requests"
    return demand.asked(part).get(resource, Fraction(0))


def _has_default(ranges: Sequence[Object], resource: str) -> bool:
    limits = [limit for item in ranges for limit in item["spec"].get("limits", ())]
    return any(resource in limit.get(key, {}) for limit in limits for key in ("default", "defaultRequest"))


def _is_in_scope(demand: Demand, quota: Object) -> bool:
    """A scope that is not known here leaves the quota to the API server."""
    has_deadline = "activeDeadlineSeconds" in demand.spec
    is_sized = bool(demand.asked("requests").keys() & _FIELDS)
    scopes = {
        "Terminating": has_deadline,
        "NotTerminating": not has_deadline,
        "BestEffort": not is_sized,
        "NotBestEffort": is_sized,
    }
    rules = [{"scopeName": name, "operator": "Exists"} for name in quota.get("scopes", ())]
    rules += quota.get("scopeSelector", {}).get("matchExpressions", ())
    for rule in rules:
        if rule["scopeName"] == "PriorityClass":
            scopes["PriorityClass"] = holds(rule, demand.spec.get("priorityClassName"))
        if not scopes.get(rule["scopeName"], False):
            return False
    return True
