"""The NIM operator's NIMCache, which downloads a model to a claim, and the NIMService that serves it."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from ngcflow.images.reference import ImageRef
from ngcflow.render import tasks
from ngcflow.schedulers.kubernetes.manifests import gpus
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.kinds import serving
from ngcflow.schedulers.kubernetes.manifests.kinds.nim_profiles import profile_filter
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object, without_empty
from ngcflow.schedulers.kubernetes.manifests.patch import ObjectPatch
from ngcflow.schedulers.kubernetes.manifests.pod import DEFAULT_SECRET, pod_spec
from ngcflow.workload import paths
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.serve_fields import NGC_KEY
from ngcflow.workload.service import Service
from ngcflow.workload.units import format_size

_VERSION = "apps.nvidia.com/v1alpha1"
_DEFAULT_CACHE_SIZE = 100 << 30
_OPERATORS_OWN = (NGC_KEY, "NIM_CACHE_PATH", "NIM_SERVER_PORT", "NIM_HTTP_API_PORT")
# What a NIMService takes from a pod and its container, under the same names.
_OF_THE_POD = (
    "schedulerName",
    "priorityClassName",
    "runtimeClassName",
    "nodeSelector",
    "affinity",
    "tolerations",
)
_OF_THE_CONTAINER = ("command", "args", "env", "resources")


class _ModelStore(NamedTuple):
    """Where the model is kept: on a claim, or else in a folder on each node."""

    claim: Object | None = None
    host_path: str | None = None


def build(builder: ManifestBuilder) -> list[Object]:
    service = serving.checked_service(builder)
    _check(builder, service)
    image = builder.plan.image
    if not isinstance(image, ImageRef):
        # An image file has been refused already.
        return []
    patch = ObjectPatch(builder.settings, "NIMService", builder.findings)
    template = _pod_template(builder, service, patch)
    store = _model_store(builder, service)
    spec = _service_spec(builder, service, image, template, store)
    main = patch.main(builder.main(_VERSION, "NIMService", spec))
    if not store.claim:
        return [main]
    cache = _cache_spec(builder, service, image, template["spec"], store.claim)
    return [builder.make(_VERSION, "NIMCache", cache), main]


def _pod_template(builder: ManifestBuilder, service: Service, patch: ObjectPatch) -> Object:
    """The pod that another kind would have, from which the operator's objects take their fields."""
    plan = builder.plan
    pod = pod_spec(builder, {paths.JOB_ID: plan.job_id or builder.name}, plan.launched)
    # The operator adds a whole GPU unless it finds this key.
    limits = pod["containers"][0].setdefault("resources", {}).setdefault("limits", {})
    limits.setdefault(gpus.GPU, Commented(0, "or the operator would add one"))
    template = patch.template(builder.template(pod, serving.scrape_annotations(builder, service)))
    _check_patch(builder, pod, template["spec"])
    container = template["spec"]["containers"][0]
    container["env"] = [item for item in container.get("env", ()) if item.get("name") not in _OPERATORS_OWN]
    return template


def _service_spec(
    builder: ManifestBuilder, service: Service, image: ImageRef, template: Object, store: _ModelStore
) -> Object:
    pod = template["spec"]
    container = pod["containers"][0]
    labels = template["metadata"].get("labels", {})
    service_type = "LoadBalancer" if service.is_public else "ClusterIP"
    return without_empty(
        image=_image(image, builder.settings.get("pull_secret")),
        authSecret=builder.settings.get("secret", DEFAULT_SECRET),
        storage=_storage(builder, service, store),
        **{key: container.get(key) for key in _OF_THE_CONTAINER},
        **{key: pod.get(key) for key in _OF_THE_POD},
        **_user(pod),
        labels={key: value for key, value in labels.items() if key not in builder.selector},
        annotations=template["metadata"].get("annotations"),
        expose={"service": {"type": service_type, "port": service.port.container}},
        **_probes(service),
        **_replicas(builder, service),
    )


def _cache_spec(
    builder: ManifestBuilder, service: Service, image: ImageRef, pod: Object, claim: Object
) -> Object:
    source = without_empty(
        modelPuller=str(image),
        pullSecret=builder.settings.get("pull_secret"),
        authSecret=builder.settings.get("secret", DEFAULT_SECRET),
        model=profile_filter(builder.plan, service, image),
    )
    return without_empty(
        source={"ngc": source},
        storage={"pvc": claim},
        **{key: pod.get(key) for key in ("runtimeClassName", "nodeSelector", "tolerations")},
        **_user(pod),
        # The download needs the same proxy and mirror.
        env=[item for item in pod["containers"][0]["env"] if item.get("name") != paths.JOB_ID],
    )


def _user(pod: Object) -> Object:
    context = pod.get("securityContext", {})
    return without_empty(userID=context.get("runAsUser"), groupID=context.get("runAsGroup"))


def _image(image: ImageRef, pull_secret: str | None) -> Object:
    """The operator joins the repository and the tag with a colon, so a lone digest is split at its own."""
    if image.tag and image.digest:
        fields: Object = {"repository": image.name, "tag": f"{image.tag}@{image.digest}"}
    else:
        repository, _, tag = str(image).rpartition(":")
        fields = without_empty(repository=repository, tag=tag)
    if pull_secret:
        fields["pullSecrets"] = [pull_secret]
    return fields


def _storage(builder: ManifestBuilder, service: Service, store: _ModelStore) -> Object:
    storage: Object = {}
    if store.claim:
        storage["nimCache"] = without_empty(name=builder.name, profile=service.given.get("profile"))
    if store.host_path:
        storage["hostPath"] = store.host_path
    if builder.workload.shm:
        storage["sharedMemorySizeLimit"] = format_size(builder.workload.shm, "Mi", "Gi")
    return storage


def _model_store(builder: ManifestBuilder, service: Service) -> _ModelStore:
    mount = _find(builder.storage.mounts, "mountPath", service.server.cache)
    volume = _find(builder.storage.volumes, "name", mount.get("name"))
    sub_path = mount.get("subPath", "")
    if "persistentVolumeClaim" in volume:
        name = volume["persistentVolumeClaim"]["claimName"]
        return _ModelStore(claim=without_empty(name=name, subPath=sub_path))
    if "hostPath" not in volume:
        return _ModelStore(claim=_new_claim(builder, service))
    for key in ("engine", "precision"):
        if key in service.given:
            message = f"serve.{key} is not applied: a NIMCache needs a claim, and the cache is a hostPath."
            builder.findings.note(f"serve.{key}", message, "Name a profile with serve.profile.")
    return _ModelStore(host_path=posixpath.join(volume["hostPath"]["path"], sub_path).rstrip("/"))


def _find(objects: list[Object], key: str, value: object) -> Object:
    """The first that has the value at the key; empty if there is none."""
    for item in objects:
        if item[key] == value:
            return item
    return {}


def _new_claim(builder: ManifestBuilder, service: Service) -> Object:
    """A claim for the operator to make."""
    claim = without_empty(
        create=True,
        storageClass=builder.settings.get("storage_class"),
        size=format_size(service.given.get("cache_size", _DEFAULT_CACHE_SIZE), "Mi", "Gi"),
        volumeAccessMode="ReadWriteOnce",
    )
    if service.replicas.most * builder.workload.nodes > 1:
        claim["volumeAccessMode"] = Commented("ReadWriteMany", "its pods may be on several nodes")
    return claim


def _probes(service: Service) -> Object:
    """The operator's own probes suit a NIM's usual paths, but not the time that it may take to start."""
    probes = serving.probes(service)
    if service.health == service.server.ready:
        probes = {"startupProbe": probes["startupProbe"]}
    return {name: {"enabled": True, "probe": probe} for name, probe in probes.items()}


def _replicas(builder: ManifestBuilder, service: Service) -> Object:
    if service.scales:
        return {"scale": {"enabled": True, "hpa": serving.autoscaling(builder, service)}}
    fields: Object = {"replicas": service.replicas.most}
    nodes = builder.workload.nodes
    if nodes > 1:
        tensor = service.given.get("tensor_parallelism", builder.plan.gpus.number or 1)
        fields["multiNode"] = {"parallelism": {"tensor": tensor, "pipeline": nodes}}
    return fields


def _check(builder: ManifestBuilder, service: Service) -> None:
    plan = builder.plan
    findings = builder.findings
    _check_unsupported_fields(plan, service, findings)
    for name in _OPERATORS_OWN:
        if name in plan.workload.env:
            remedy = "Use serve.port and serve.cache, and keep the key in the Secret."
            findings.error(f"env.{name}", f"the NIM operator sets {name} itself.", remedy)
    if plan.user == "root":
        findings.error("user", "the NIM operator does not run a pod as root.", "Leave it out.")
    if service.scales and plan.workload.nodes > 1:
        message = "the NIM operator cannot autoscale a service that spans nodes."
        findings.error("serve.replicas", message, f"Write replicas: {max(service.replicas.least, 1)}")
    if "service_account" in builder.settings:
        message = "kubernetes.service_account is not applied: the NIM operator makes its own."
        findings.note("kubernetes.service_account", message)
    for port in plan.workload.ports[1:]:
        findings.note("ports", f"the NIMService's Service does not have port {port.container}.", item=port)


def _check_unsupported_fields(plan: Plan, service: Service, findings: Findings) -> None:
    remedy = "Leave it out, or use the target k8s."
    for mount in plan.mounts:
        if str(mount.target) != service.server.cache:
            field = plan.field_of(mount)
            message = f"{field}: a NIMService mounts only its model, so it cannot mount {mount.source}."
            findings.error(field, message, remedy, item=mount if field == "mounts" else None)
    if plan.workload.workdir:
        findings.error("workdir", "a NIMService has no workdir.", remedy)
    if tasks.starter(plan):
        field = "mpi" if plan.workload.mpi else "tasks"
        findings.error(field, f"a NIMService has no {field}.", remedy)


def _check_patch(builder: ManifestBuilder, before: Object, after: Object) -> None:
    """Refuse a change to the pod that the NIMService could not carry."""
    lost = _changed_keys(before, after, (*_OF_THE_POD, "containers"))
    lost += _changed_keys(before["containers"][0], after["containers"][0], _OF_THE_CONTAINER)
    if len(after["containers"]) > 1:
        lost.append("second container")
    if lost:
        message = f"kubernetes.patch: a NIMService has no {', '.join(lost)}."
        builder.findings.error("kubernetes.patch", message, "Patch its own spec, or use the target k8s.")


def _changed_keys(before: Object, after: Object, allowed: tuple[str, ...]) -> list[str]:
    return [key for key in after if key not in allowed and after[key] != before.get(key)]
