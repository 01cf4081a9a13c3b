"""`kubernetes.patch`: the way out when no field fits."""

from __future__ import annotations

from typing import Any

from ngcflow.render.kubernetes.manifest import Object
from ngcflow.workload.findings import Findings

_FIELD = "kubernetes.patch"
_OF_THE_POD = frozenset(
    """
    affinity containers hostIPC hostNetwork imagePullSecrets initContainers nodeSelector
    priorityClassName runtimeClassName schedulerName securityContext serviceAccountName tolerations
    volumes
    """.split()
)


_OF_THE_JOB = frozenset(
    """
    backoffLimit backoffLimitPerIndex completionMode completions parallelism podFailurePolicy suspend template
    ttlSecondsAfterFinished
    """.split()
)


def patched(main: Object, patch: Object, findings: Findings) -> Object:
    metadata, spec = patch.get("metadata") or {}, patch.get("spec") or {}
    if set(patch) - {"metadata", "spec"} or not isinstance(metadata, dict) or not isinstance(spec, dict):
        remedy = "Start it with metadata or spec, as for `kubectl patch`."
        findings.error(_FIELD, f"{_FIELD} does not have the shape of a {main['kind']}.", remedy)
        return main
    for key, field in (("name", "name"), ("namespace", "kubernetes.namespace")):
        if key in metadata:
            message = f"{_FIELD}: the objects that go with the {main['kind']} would keep their {key}."
            findings.error(_FIELD, message, f"Use the field {field}.")
    for_a_job = main["kind"] == "Job" or bool(_OF_THE_JOB.intersection(spec))
    if for_a_job and (misplaced := sorted(_OF_THE_POD.intersection(spec))):
        message = f"{_FIELD}: a Job's spec has no {', '.join(misplaced)}."
        findings.error(_FIELD, message, "Put it under spec.template.spec.")
    elif for_a_job and main["kind"] == "Pod":
        # A site's patch is written for its Jobs; a Pod takes the part that is about pods.
        if others := [key for key in spec if key != "template"]:
            findings.note(_FIELD, f"{_FIELD}: {', '.join(others)} is for a Job, and is left out.")
        main, patch = _merged(main, {"metadata": metadata}), spec.get("template") or {}
    result = _merged(main, patch)
    if not _is_whole(result):
        message = f"{_FIELD} leaves the pod without containers, or one without a name or an image."
        findings.error(
            _FIELD, message, "To change the workload's container, write containers: [{name: main, …}]"
        )
    return result if isinstance(result, dict) else main


def _is_whole(main: Any) -> bool:
    try:
        pod = main["spec"]["template"]["spec"] if main["kind"] == "Job" else main["spec"]
        return bool(pod["containers"]) and all(item["name"] and item["image"] for item in pod["containers"])
    except (LookupError, TypeError):
        return False


def _merged(base: Any, patch: Any) -> Any:
    """Mappings merge, and null removes. Lists append, except that items with the same name merge."""
    if isinstance(patch, dict):
        result = dict(base) if isinstance(base, dict) else {}
        if "name" in patch and patch.keys() & {"value", "valueFrom"}:
            result = {}  # A variable has one or the other.
        for key, value in patch.items():
            if value is None:
                result.pop(key, None)
            else:
                result[key] = _merged(result.get(key), value)
        return result
    if isinstance(patch, list):
        items = list(base) if isinstance(base, list) else []
        for item in patch:
            same = [
                at for at, other in enumerate(items) if _key(item) is not None and _key(item) == _key(other)
            ]
            if same:
                items[same[0]] = _merged(items[same[0]], item)
            else:
                items.append(item)
        return items
    return patch


def _key(item: object) -> object:
    # One volume can be mounted twice, so a mount is known by its path.
    return item.get("mountPath", item.get("name")) if isinstance(item, dict) else None
