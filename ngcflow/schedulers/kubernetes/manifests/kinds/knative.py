"""A Knative Service. Its CRD takes fields that its webhook refuses, so those rules are kept here."""

from __future__ import annotations

from ngcflow.render.environment import is_users
from ngcflow.schedulers.kubernetes.kind import pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests import quoting
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.kinds import serving
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object
from ngcflow.schedulers.kubernetes.manifests.needs import KNATIVE_METRICS, metric_of
from ngcflow.schedulers.kubernetes.manifests.patch import ObjectPatch
from ngcflow.workload import paths
from ngcflow.workload.service import Service

_RESERVED_PORTS = (8008, 8012, 8013, 8022, 9090, 9091)
_RESERVED_NAMES = ("PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION")
# Knative's own limit on a request, and the most that it allows unless its administrator has raised that.
_USUAL_TIMEOUT = 300
_LONGEST_TIMEOUT = 600
# The fields that are refused unless the flag kubernetes.podspec-FIELD is on.
_BY_FLAG = (
    "affinity hostAliases hostIPC hostNetwork hostPID nodeSelector priorityClassName runtimeClassName "
    "schedulerName securityContext shareProcessNamespace tolerations topologySpreadConstraints"
)
# Run:ai turns these flags on.
_ON_UNDER_RUNAI = (
    "affinity init-containers persistent-volume-claim persistent-volume-write schedulername securitycontext "
    "tolerations"
)


def build(builder: ManifestBuilder) -> list[Object]:
    service = serving.checked_service(builder)
    pod = serving.serving_pod(builder)
    _check(builder, service)
    del pod["shareProcessNamespace"]
    container = pod["containers"][0]
    container["ports"] = [{"containerPort": service.port.container}]
    container["readinessProbe"] = serving.probe_handler(service)
    _fit_volumes(builder, pod)
    patch = ObjectPatch(builder.settings, "Knative Service", builder.findings)
    template = patch.template(builder.template(pod, _annotations(builder, service)))
    if service.replicas.least == 0:
        _allow_for_a_cold_start(builder, service, template["spec"])
    flags = _needed_flags(builder, template["spec"])
    if flags:
        remedy = "They are in the ConfigMap config-features, in the namespace knative-serving."
        builder.findings.note("serve", f"Knative must have these flags on: {', '.join(flags)}.", remedy)
    main = builder.main("serving.knative.dev/v1", "Service", {"template": template})
    if not service.is_public:
        main["metadata"]["labels"]["networking.knative.dev/visibility"] = "cluster-local"
    return [patch.main(main)]


def _allow_for_a_cold_start(builder: ManifestBuilder, service: Service, revision: Object) -> None:
    """The request that wakes a service waits for its start, and that counts against both time-outs."""
    if "timeoutSeconds" in revision:
        revision.setdefault("responseStartTimeoutSeconds", revision["timeoutSeconds"])
        return
    seconds = min(service.startup + _USUAL_TIMEOUT, _LONGEST_TIMEOUT)
    revision["timeoutSeconds"] = Commented(seconds, "a request may have to wait for a cold start")
    revision.setdefault("responseStartTimeoutSeconds", seconds)
    if service.startup > seconds:
        message = (
            "Knative fails a request that waits over 10 minutes for a cold start, and serve.startup is more."
        )
        remedy = (
            "If the start takes that long, keep one replica. Or have max-revision-timeout-seconds raised in "
            "config-defaults, and set spec.template.spec.timeoutSeconds in kubernetes.patch."
        )
        builder.findings.note("serve.replicas", message, remedy)


def _annotations(builder: ManifestBuilder, service: Service) -> Object:
    scale = {"min-scale": str(service.replicas.least), "max-scale": str(service.replicas.most)}
    if service.scales:
        metric = metric_of(builder.plan)
        target = serving.target_of(builder, service)
        scale["metric"] = metric
        if target:
            scale["target"] = f"{max(target, 0.01):.2f}".removesuffix(".00")
        if metric not in KNATIVE_METRICS:
            scale["class"] = "hpa.autoscaling.knative.dev"
    return {
        **{f"autoscaling.knative.dev/{key}": value for key, value in scale.items()},
        "serving.knative.dev/progress-deadline": f"{service.startup}s",
        **serving.scrape_annotations(builder, service),
    }


def _fit_volumes(builder: ManifestBuilder, pod: Object) -> None:
    """Only claims and empty folders may be written to, and a sub-path cannot hold a variable."""
    mounts = []
    for container in (*pod["containers"], *pod.get("initContainers", ())):
        mounts += container["volumeMounts"]
    for mount in mounts:
        if "subPathExpr" in mount:
            path = mount.pop("subPathExpr").replace(f"$({paths.JOB_ID})", quoting.literal(builder.name))
            mount["subPath"] = path.replace("$$", "$")
    for volume in pod["volumes"]:
        writers = [mount for mount in mounts if mount["name"] == volume["name"] and not mount.get("readOnly")]
        if "persistentVolumeClaim" in volume and not writers:
            volume["persistentVolumeClaim"]["readOnly"] = True
        elif "configMap" in volume:
            writers[0]["readOnly"] = True
        elif "hostPath" in volume and writers:
            message = f"Knative mounts a hostPath only read-only, and {writers[0]['mountPath']} is not."
            remedy = "Add :ro, or put the folder on one of the site's kubernetes.volumes."
            builder.findings.error("mounts", message, remedy)


def _needed_flags(builder: ManifestBuilder, pod: Object) -> list[str]:
    flags = {field.lower() for field in _BY_FLAG.split() if field in pod}
    if "initContainers" in pod:
        flags.add("init-containers")
    for volume in pod.get("volumes", ()):
        claim = volume.get("persistentVolumeClaim")
        if isinstance(claim, dict):
            flags.add("persistent-volume-claim")
            if not claim.get("readOnly"):
                flags.add("persistent-volume-write")
        if "hostPath" in volume:
            flags.add("volumes-hostpath")
    if pod_scheduler_of(builder.plan) == "runai":
        flags -= set(_ON_UNDER_RUNAI.split())
    return [f"kubernetes.podspec-{flag}" for flag in sorted(flags)]


def _check(builder: ManifestBuilder, service: Service) -> None:
    plan = builder.plan
    findings = builder.findings
    number = service.port.container
    if number in _RESERVED_PORTS:
        findings.error("serve.port", f"Knative keeps port {number} for itself.", "Choose another.")
    for name in _RESERVED_NAMES:
        if is_users(plan, name):
            findings.error(f"env.{name}", f"Knative sets {name} itself.", "Remove it.")
    for port in plan.workload.ports:
        if port.container != number:
            message = f"Knative serves one port, {number}, so {port.container} cannot be reached."
            findings.note("ports", message, item=port)
    if service.scales and metric_of(plan) == "cpu" and not plan.workload.cpus:
        findings.error("serve.metric", "Knative needs cpus to scale on CPU use.", "Add cpus.")
