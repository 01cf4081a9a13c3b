"""`kubernetes.patch`: the way out when no field fits."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ngcflow.schedulers.kubernetes.manifests.manifest import Object, without_comments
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


_OF_A_RUN_POLICY = ("activeDeadlineSeconds", "backoffLimit", "suspend", "ttlSecondsAfterFinished")


def _metadata_and_spec(patch: Object, kind: str, findings: Findings) -> tuple[Object, Object]:
    """Both are empty once a fault in the patch's shape is recorded."""
    metadata = patch.get("metadata") or {}
    spec = patch.get("spec") or {}
    if set(patch) - {"metadata", "spec"} or not isinstance(metadata, dict) or not isinstance(spec, dict):
        remedy = "Start it with metadata or spec, as for `kubectl patch`."
        findings.error(_FIELD, f"{_FIELD} does not have the shape of a {kind}.", remedy)
        return {}, {}
    for key, field in (("name", "name"), ("namespace", "kubernetes.namespace")):
        if key in metadata:
            message = f"{_FIELD}: the objects that go with the {kind} would keep their {key}."
            findings.error(_FIELD, message, f"Use the field {field}.")
    return metadata, spec


def _refuse_pod_fields(spec: Object, kind: str, findings: Findings) -> bool:
    """Whether the spec of a pod's owner has fields that belong to the pod, which is an error."""
    misplaced = sorted(_OF_THE_POD.intersection(spec))
    if misplaced:
        message = f"{_FIELD}: a {kind}'s spec has no {', '.join(misplaced)}."
        findings.error(_FIELD, message, "Put it under spec.template.spec.")
    return bool(misplaced)


def _note_job_fields(keys: list[str], findings: Findings) -> None:
    if keys:
        findings.note(_FIELD, f"{_FIELD}: {', '.join(keys)} is for a Job, and is left out.")


def patch_job(job: Object, patch: Object, findings: Findings) -> Object:
    metadata, spec = _metadata_and_spec(patch, "Job", findings)
    if not metadata and not spec:
        return job
    _refuse_pod_fields(spec, "Job", findings)
    result: Object = _merged(job, patch)
    if not _check_pod(result, ("spec", "template"), findings):
        return job
    return result


def patch_pod(pod: Object, patch: Object, findings: Findings) -> Object:
    metadata, spec = _metadata_and_spec(patch, "Pod", findings)
    if not metadata and not spec:
        return pod
    # A site's patch is written for its Jobs; a Pod takes the part that is about pods.
    is_for_a_job = bool(_OF_THE_JOB.intersection(spec))
    if is_for_a_job and not _refuse_pod_fields(spec, "Job", findings):
        _note_job_fields([key for key in spec if key != "template"], findings)
        pod = _merged(pod, {"metadata": metadata})
        patch = spec.get("template") or {}
    result: Object = _merged(pod, patch)
    if not _check_pod(result, (), findings):
        return pod
    return result


class ObjectPatch:
    """For any other kind. A site's patch is written for its Jobs, so `spec.template` is for each pod."""

    def __init__(self, settings: Mapping[str, Any], kind: str, findings: Findings) -> None:
        self._findings = findings
        self._metadata, spec = _metadata_and_spec(settings.get("patch", {}), kind, findings)
        self._template = spec.get("template") or {}
        self._spec = {key: value for key, value in spec.items() if key != "template"}
        # A NIMService has a pod's fields in its own spec.
        if kind != "NIMService":
            _refuse_pod_fields(spec, kind, findings)

    def template(self, template: Object) -> Object:
        result = _merged(template, self._template)
        if not _check_pod(result, (), self._findings):
            return template
        return {"metadata": {}, **result}

    def main(self, main: Object) -> Object:
        spec = dict(self._spec)
        if "runPolicy" in main["spec"]:
            policy = {key: spec.pop(key) for key in _OF_A_RUN_POLICY if key in spec}
            main = _merged(main, {"spec": {"runPolicy": policy}})
        for_a_job = [key for key in spec if key in _OF_THE_JOB or key in _OF_A_RUN_POLICY]
        _note_job_fields(for_a_job, self._findings)
        own = {key: value for key, value in spec.items() if key not in for_a_job}
        result: Object = _merged(main, {"metadata": self._metadata, "spec": own})
        return result


def _check_pod(patched: Any, path: tuple[str, ...], findings: Findings) -> bool:
    """Whether the Pod or pod template at `path` is still in shape. If not, that is an error."""
    # A patch may put any data anywhere, so a look-up that fails is an answer too.
    with suppress(LookupError, TypeError, AttributeError):
        pod = patched
        for key in path:
            pod = pod[key]
        if _is_in_shape(pod.get("metadata", {}), pod["spec"]):
            return True
    message = f"{_FIELD} leaves the pod malformed, or a container without a name or an image."
    findings.error(_FIELD, message, "To change the workload's container, write containers: [{name: main, …}]")
    return False


def _is_in_shape(metadata: Any, spec: Any) -> bool:
    if not spec["containers"]:
        return False
    mappings = [metadata.get("labels", {}), spec.get("securityContext", {}), *spec.get("volumes", ())]
    for container in spec["containers"]:
        if not container["name"] or not container["image"]:
            return False
        mappings += container.get("env", ())
    return all(isinstance(mapping, dict) for mapping in mappings)


def _merged(base: Any, patch: Any) -> Any:
    if isinstance(patch, dict):
        return _merged_mapping(base, patch)
    if isinstance(patch, list):
        return _merged_list(base, patch)
    return patch


def _merged_mapping(base: Any, patch: Object) -> Object:
    """Each key merges, and null removes it."""
    # A variable has a value or a valueFrom, and never both, so it is replaced whole.
    is_variable = "name" in patch and ("value" in patch or "valueFrom" in patch)
    result = {}
    if isinstance(base, dict) and not is_variable:
        result = dict(base)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = _merged(result.get(key), value)
    return result


def _merged_list(base: Any, patch: list[Any]) -> list[Any]:
    """Each item is appended, unless it merges into one of the same name."""
    items = []
    if isinstance(base, list):
        items = list(base)
    for item in patch:
        name = _name_of(item)
        names = [_name_of(other) for other in items]
        if name is not None and name in names:
            index = names.index(name)
            items[index] = _merged(items[index], item)
        else:
            items.append(item)
    return items


def _name_of(item: object) -> object:
    if not isinstance(item, dict):
        return None
    # One volume can be mounted twice, so a mount is known by its path.
    return without_comments(item.get("mountPath", item.get("name")))
