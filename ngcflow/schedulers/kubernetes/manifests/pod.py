"""The spec of the pods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ngcflow.render.environment import is_users
from ngcflow.schedulers.kubernetes.kind import JOB_KINDS, kind_of
from ngcflow.schedulers.kubernetes.manifests import (
    claims,
    fabric,
    gpus,
    group,
    hosts,
    quoting,
    resources,
    scheduling,
    security,
)
from ngcflow.schedulers.kubernetes.manifests.builder import ManifestBuilder
from ngcflow.schedulers.kubernetes.manifests.local_facts import LocalFacts
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object, without_empty
from ngcflow.workload import paths
from ngcflow.workload.plan import Plan

DEFAULT_SECRET = "ngcflow-secrets"


def pod_spec(
    builder: ManifestBuilder,
    ours: Mapping[str, str | Object],
    argv: Sequence[str],
    *,
    subdomain: str | None = None,
    is_node: bool = True,
) -> Object:
    """`ours` are the variables that ngcflow sets. A pod that is not one of the nodes asks for nothing."""
    plan = builder.plan
    settings = builder.settings
    variables = _variables(plan, builder.facts, ours)
    container = _main_container(builder, argv, variables, is_node=is_node)

    spec: Object = {}
    if kind_of(plan) in (*JOB_KINDS, "pod"):
        spec["restartPolicy"] = "Never"
    if plan.time and not plan.service:
        spec["activeDeadlineSeconds"] = Commented(plan.time, "on the pod, so that waiting does not count")
    if plan.checkpoints:
        spec["terminationGracePeriodSeconds"] = Commented(plan.grace, "time to checkpoint")
    pull_secrets = []
    if "pull_secret" in settings:
        pull_secrets.append({"name": settings["pull_secret"]})
    placement = gpus.placement(plan, builder.findings)
    if is_node:
        affinity = placement.get("affinity", {}) | claims.affinity(plan, builder.selector)
        affinity |= hosts.anti_affinity(plan, builder.selector)
        placement |= without_empty(affinity=affinity, resourceClaims=claims.of_a_pod(plan))
    return spec | without_empty(
        shareProcessNamespace=Commented(True, "as PID 1, the program would ignore SIGTERM"),
        enableServiceLinks=Commented(False, "other Services' variables stay out"),
        subdomain=subdomain,
        serviceAccountName=settings.get("service_account"),
        runtimeClassName=settings.get("runtime_class"),
        imagePullSecrets=pull_secrets,
        securityContext=_security_context(plan, builder.facts),
        **scheduling.pod_fields(plan),
        **placement,
        initContainers=_init_containers(builder, variables, is_node=is_node),
        containers=[container],
        volumes=builder.storage.volumes,
    )


def _main_container(
    builder: ManifestBuilder, argv: Sequence[str], variables: list[Object], *, is_node: bool
) -> Object:
    plan = builder.plan
    # `args` keeps the image's entrypoint, and `command` replaces it.
    argv_key = "args" if plan.workload.entrypoint else "command"
    requested = {}
    context = {}
    if is_node:
        requested = _resources(plan, gpus.limits(plan) | fabric.limits(plan))
        requested |= without_empty(claims=[{"name": claim["name"]} for claim in claims.of_a_pod(plan)])
        context = fabric.capabilities(plan)
    return without_empty(
        name="main",
        image=str(plan.image),
        **{argv_key: [quoting.literal(word) for word in argv]},
        workingDir=str(plan.workdir or ""),
        env=variables,
        ports=[{"containerPort": number} for number in container_ports(plan)],
        resources=requested,
        securityContext=context,
        volumeMounts=builder.storage.mounts,
    )


def container_ports(plan: Plan) -> list[int]:
    return list(dict.fromkeys(port.container for port in plan.workload.ports))


def from_field(path: str) -> Object:
    return {"fieldRef": {"fieldPath": path}}


def _variables(plan: Plan, facts: LocalFacts, ours: Mapping[str, str | Object]) -> list[Object]:
    values = dict(ours)
    for name, default in _default_variables(plan, facts).items():
        if not is_users(plan, name):
            values[name] = default
    values.update(plan.env)
    secret = plan.scheduler_settings.get("secret", DEFAULT_SECRET)
    for name in plan.workload.secrets:
        values[name] = {"secretKeyRef": {"name": secret, "key": name}}

    variables: list[Object] = []
    for name, value in values.items():
        if isinstance(value, str):
            variables.append({"name": name, "value": quoting.literal(value)})
        else:
            variables.append({"name": name, "valueFrom": value})
    return variables


def _default_variables(plan: Plan, facts: LocalFacts) -> dict[str, str]:
    defaults = {}
    if plan.gpus.number == 0:
        defaults["NVIDIA_VISIBLE_DEVICES"] = "void"
    if plan.user not in ("image", "root") or security.replaces_user(plan):
        defaults["HOME"] = "/tmp"
    # The image's user gets one too, as a cluster may run the pod under an id of its own, which has no name.
    # The NIM operator does not: it chooses a user that its image has.
    if facts.caller:
        defaults["USER"] = facts.caller.name
    elif plan.user == "root":
        defaults["USER"] = "root"
    elif kind_of(plan) != "nim" or plan.user != "image":
        defaults["USER"] = "user"
    if plan.workload.home:
        defaults["HOME"] = paths.HOME
    return defaults


def _resources(plan: Plan, devices: Object) -> Object:
    return without_empty(requests=resources.requests(plan), limits=resources.limits(plan) | devices)


def requested_uid(plan: Plan, facts: LocalFacts) -> int | None:
    return _security_context(plan, facts).get("runAsUser")


def _security_context(plan: Plan, facts: LocalFacts) -> Object:
    caller = facts.caller
    if caller:
        return without_empty(
            runAsUser=caller.uid, runAsGroup=caller.gid, supplementalGroups=list(caller.groups)
        )
    if plan.user == "image":
        return {}
    if plan.user == "root":
        return {"runAsUser": 0, "runAsGroup": 0}
    uid, gid = plan.user.split(":")
    return {"runAsUser": int(uid), "runAsGroup": int(gid)}


def _init_containers(builder: ManifestBuilder, variables: list[Object], *, is_node: bool) -> list[Object]:
    """They run in the job's own image, as the job's user."""
    containers = [_folder_maker(builder, variables), _code_unpacker(builder), _peer_waiter(builder.plan)]
    common: Object = {"image": str(builder.plan.image)}
    if is_node:
        common |= without_empty(resources=_resources(builder.plan, {}))
    return [_in_order(container | common) for container in containers if container]


def _in_order(container: Object) -> Object:
    keys = ("name", "image", "command", "env", "resources", "volumeMounts")
    return {key: container[key] for key in keys if key in container}


def _folder_maker(builder: ManifestBuilder, variables: list[Object]) -> Object | None:
    new_folders = builder.storage.new_folders
    if not new_folders:
        return None
    folders = [folder.path for folder in new_folders]
    used = [item for item in variables if any(f"$({item['name']})" in folder for folder in folders)]
    return without_empty(
        name=Commented("folders", "kubelet would make them as root"),
        command=["mkdir", "-p", *folders],
        env=used,
        volumeMounts=[folder.mount for folder in new_folders],
    )


def _code_unpacker(builder: ManifestBuilder) -> Object | None:
    unpacking = builder.storage.unpacking
    if not unpacking:
        return None
    return {
        "name": Commented("code", "a ConfigMap is read-only"),
        "command": unpacking.command,
        "volumeMounts": unpacking.mounts,
    }


def _peer_waiter(plan: Plan) -> Object | None:
    command = group.waiter(plan)
    if not command:
        return None
    variables = [
        {"name": name, "valueFrom": from_field(f"metadata.labels['{label}']")}
        for name, label in group.waiter_labels(plan).items()
    ]
    return without_empty(
        name=Commented(group.INIT_CONTAINER, "a job with only some of its pods must not keep their GPUs"),
        command=[quoting.literal(word) for word in command],
        env=variables,
    )
