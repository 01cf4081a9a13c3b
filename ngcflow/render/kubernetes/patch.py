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


def patched(main: Object, patch: Object, findings: Findings) -> Object:
    spec = patch.get("spec") if isinstance(patch.get("spec"), dict) else {}
    if main["kind"] == "Pod" and spec and "template" in spec:
        # A site's patch is written for its Jobs; a Pod takes the part that is about pods.
        if others := [key for key in spec if key != "template"]:
            findings.note(
                _FIELD, f"{_FIELD}: a Pod has no {', '.join(others)}, so only the template is used."
            )
        main = _merged(main, {key: value for key, value in patch.items() if key == "metadata"})
        patch = spec["template"]
    elif main["kind"] == "Job" and spec and (misplaced := sorted(_OF_THE_POD.intersection(spec))):
        message = f"{_FIELD}: a Job's spec has no {', '.join(misplaced)}."
        findings.error(_FIELD, message, "Put it under spec.template.spec.")
    if not isinstance(patch, dict) or set(patch) - {"metadata", "spec"}:
        remedy = "Start it with metadata or spec, as for `kubectl patch`."
        findings.error(_FIELD, f"{_FIELD} does not have the shape of a {main['kind']}.", remedy)
        return main
    result: Object = _merged(main, patch)
    return result


def _merged(base: Any, patch: Any) -> Any:
    """Mappings merge, and null removes. Lists append, except that items with the same name merge."""
    if isinstance(patch, dict):
        result = dict(base) if isinstance(base, dict) else {}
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
