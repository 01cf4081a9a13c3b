"""The `kubernetes` block of a workload or a site."""

from __future__ import annotations

import re
from typing import NamedTuple

from ngcflow.errors import fault
from ngcflow.workload.block import BlockSpec
from ngcflow.workload.common_fields import BOOL, COUNT, DURATION, HOST_PATH, HOSTS, choice, priorities
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import (
    Context,
    Custom,
    Field,
    FieldSet,
    FreeForm,
    KeyHint,
    ListOf,
    MapOf,
    Scalar,
    Values,
    did_you_mean,
    entries,
    text_of,
)
from ngcflow.workload.values import matching

_DNS_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_VALUE_PATTERN = r"[^\W_](?:[\w.-]{0,61}[^\W_])?"
_KEY_PATTERN = rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_VALUE_PATTERN}"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TAINT = rf"({_KEY_PATTERN})(?:=({_VALUE_PATTERN}|))?(?::({'|'.join(_EFFECTS)}))?"
_RELATIVE_PATH_WITHOUT_PARENT = r"(?!/)(?!(.*/)?\.\.(/|$)).+"


def _at_most(length: int, pattern: str) -> str:
    return rf"(?!.{{{length + 1}}}){pattern}"


_parse_label_value = matching(_VALUE_PATTERN, "a label's value", "Start and end it with a letter or a digit.")
_LABEL_VALUE = Scalar(_parse_label_value)
_LABEL_KEY = Scalar(matching(_KEY_PATTERN, "a label's key", "Write NAME or DOMAIN/NAME."))
_OBJECT_NAME = Scalar(
    matching(
        _at_most(253, rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"), "a Kubernetes name", "Use a-z, 0-9, '.' and '-'."
    )
)
_NAMESPACE = Scalar(matching(_at_most(63, _DNS_LABEL), "a namespace", "Use a-z, 0-9 and '-'."))
_PROJECT = Scalar(matching(_at_most(57, _DNS_LABEL), "a project", "Use up to 57 of a-z, 0-9 and '-'."))
_RESOURCE = Scalar(
    matching(rf"(?=.*/){_KEY_PATTERN}", "a device plugin's resource", "Write DOMAIN/NAME, such as rdma/ib.")
)
_NETWORK = Scalar(
    matching(rf"({_DNS_LABEL}/)?{_DNS_LABEL}(\.{_DNS_LABEL})*", "a network", "Write NAME or NAMESPACE/NAME.")
)
_SUB_PATH = Scalar(
    matching(_RELATIVE_PATH_WITHOUT_PARENT, "a path inside the claim", "Use no leading / or ..")
)


def _parse_label_value_or_empty(text: str) -> str:
    if not text:
        return text
    return _parse_label_value(text)


_VOLUME = FieldSet(
    {
        "pvc": Field(_OBJECT_NAME, "The PersistentVolumeClaim that holds the folder."),
        "sub_path": Field(_SUB_PATH, "Where the folder is inside the claim; by default its top."),
        "read_only": Field(BOOL, "Whether every mount from it is read-only."),
    },
    dict.fromkeys(("claim", "claimname"), did_you_mean("pvc")),
)


def _read_volume(node: YamlNode, field: str, context: Context) -> Values | None:
    claim = entries(node).get("pvc")
    if claim is None or claim.is_null:
        raise fault("the volume names no claim.", "Write {pvc: NAME}.")
    volume = _VOLUME.convert(node, field, context)
    if "pvc" not in volume:
        return None
    return volume


class Toleration(NamedTuple):
    key: str
    value: str | None = None
    """None tolerates any."""
    effect: str | None = None

    def __str__(self) -> str:
        text = self.key
        if self.value is not None:
            text += f"={self.value}"
        if self.effect:
            text += f":{self.effect}"
        return text


def parse_toleration(text: str) -> Toleration:
    match = re.fullmatch(_TAINT, text, re.ASCII)
    if not match:
        remedy = f"Write KEY[=VALUE][:EFFECT], as for `kubectl taint`. The effects are {', '.join(_EFFECTS)}."
        raise fault(f'"{text}" is not a taint.', remedy)
    return Toleration(*match.groups())


_LONG_TOLERATION = FieldSet(
    {
        "key": Field(Scalar(str), "The taint's key."),
        "operator": Field(Scalar(choice("equal", "exists").parse), "Exists tolerates any value."),
        "value": Field(Scalar(str, "string", "number", "boolean"), "The taint's value."),
        "effect": Field(Scalar(str), "The taint's effect; by default any."),
    }
)


def _read_toleration(node: YamlNode, field: str, context: Context) -> Toleration:
    if not isinstance(node.value, dict):
        return parse_toleration(text_of(node))
    given = _LONG_TOLERATION.convert(node, field, context)
    if "key" not in given:
        raise fault("the toleration has no key.", "Name the taint, or use kubernetes.patch.")
    value = given.get("value", "")
    if given.get("operator") == "exists":
        value = None
    # The short form's parser checks each part.
    return parse_toleration(str(Toleration(given["key"], value, given.get("effect"))))


_POOLS = ListOf(_LABEL_VALUE)


def _read_pools(node: YamlNode, field: str, context: Context) -> tuple[str, ...]:
    """A tuple, so that a workload's choice replaces the site's and is not appended to it."""
    return tuple(dict.fromkeys(_POOLS.convert(node, field, context)))


# Under these keys Kubernetes takes only text, however it looks.
_ONLY_TEXT = "labels annotations nodeSelector matchLabels value values args command name".split()
_HAVE_DOTTED_KEYS = ("labels", "annotations", "nodeSelector", "limits", "requests")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_DECIMAL = r"-?(0|[1-9][0-9]{0,17})"
_OCTAL = r"0o?[0-7]{1,4}"


def _as_json(node: YamlNode, only_text: bool = False) -> object:
    """Data with the types that Kubernetes has: it has no fractions, so `25.10` stays text."""
    if isinstance(node.value, dict):
        return {key: _as_json(item, only_text or key in _ONLY_TEXT) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_as_json(item, only_text) for item in node.value]
    text = text_of(node)
    if not node.plain or (only_text and not node.is_null):
        return text
    if re.fullmatch(_DECIMAL, text):
        return int(text)
    if re.fullmatch(_OCTAL, text):
        return int(text, 8)
    return _CONSTANTS.get(text.lower(), text)


def _read_patch(node: YamlNode, field: str, context: Context) -> object:
    return _as_json(node._replace(value=entries(node)))


_FIELDS = {
    "namespace": Field(_NAMESPACE, "The namespace; by default kubectl's current one."),
    "kind": Field(
        choice("job", "pod", "pytorchjob", "trainjob", "mpijob", "knative", "nim", "runai", "kai"),
        "The kind of object to write, named as its target; default job.",
    ),
    "pull_secret": Field(_OBJECT_NAME, "The Secret that holds the registry login."),
    "secret": Field(
        _OBJECT_NAME, "The Secret whose keys are the workload's secrets; default ngcflow-secrets."
    ),
    "service_account": Field(_OBJECT_NAME, "The ServiceAccount of the pods."),
    "runtime_class": Field(_OBJECT_NAME, "The RuntimeClass, where nvidia is not the default runtime."),
    "volumes": Field(
        MapOf(HOST_PATH, Custom(_read_volume, {**_VOLUME.schema(), "required": ["pvc"]})),
        "Maps each folder that workloads name to the claim that holds it.",
    ),
    "host_paths": Field(BOOL, "Mounts a path that no volume holds as a hostPath; default false."),
    "gpu_products": Field(
        MapOf(Scalar(str.lower), ListOf(_LABEL_VALUE)),
        "For each GPU model, the values of the node label nvidia.com/gpu.product.",
    ),
    "scheduler": Field(choice("runai", "kai"), "The scheduler that replaces Kubernetes's own."),
    "project": Field(
        _PROJECT, "KAI's queue, or Run:ai's project, whose namespace is runai-PROJECT by default."
    ),
    "node_pools": Field(
        Custom(_read_pools, _POOLS.schema()), "Run:ai's or KAI's node pools, the preferred first."
    ),
    "queue": Field(_LABEL_VALUE, "The Kueue LocalQueue to submit to."),
    "queue_copies": Field(BOOL, "Whether Kueue admits each copy of an array separately; default true."),
    "priorities": priorities(_OBJECT_NAME, "PriorityClass"),
    "node_selector": Field(
        MapOf(_LABEL_KEY, Scalar(_parse_label_value_or_empty, "string", "number", "boolean")),
        "The labels that a node must have.",
    ),
    "hosts": Field(HOSTS, "The nodes to run on, by their label kubernetes.io/hostname, one pod on each."),
    "tolerations": Field(
        ListOf(Custom(_read_toleration, {"anyOf": [{"type": "string"}, _LONG_TOLERATION.schema()]})),
        "The taints that the pods tolerate, each as KEY[=VALUE][:EFFECT].",
    ),
    "mig_strategy": Field(
        choice("mixed", "single"), "How the device plugin offers MIG slices; default mixed."
    ),
    "device_class": Field(
        _OBJECT_NAME,
        "The DeviceClass to claim GPUs from, where only DRA offers them. It needs Kubernetes 1.34.",
    ),
    "rdma": Field(MapOf(_RESOURCE, COUNT), "Maps each RDMA resource to its count for a whole node."),
    "rdma_networks": Field(
        MapOf(_RESOURCE, _NETWORK),
        "Maps an RDMA resource to the NetworkAttachmentDefinition that Multus attaches.",
    ),
    "compute_domain": Field(
        BOOL, "Whether a job on several nodes gets a ComputeDomain; by default on GB200 and GB300."
    ),
    "pod_security": Field(
        choice("privileged", "baseline", "restricted"), "The Pod Security level that the namespace enforces."
    ),
    "group": Field(BOOL, "Whether a job's pods wait for each other and restart together; default true."),
    "start_timeout": Field(DURATION, "How long a job's pods wait for each other; default 30m."),
    "master": Field(
        BOOL, "Whether a PyTorchJob has a master, and an MPIJob a separate launcher; default true."
    ),
    "autoscaled": Field(
        BOOL, "Whether the cluster adds nodes on demand; by default on AWS, Google Cloud, Azure and Oracle."
    ),
    "storage_class": Field(_OBJECT_NAME, "The StorageClass of a claim that the NIM operator makes."),
    "patch": Field(FreeForm(_read_patch, _HAVE_DOTTED_KEYS), "Changes to merge into the finished manifest."),
}
_HINTS: dict[str, str | KeyHint] = {
    **dict.fromkeys(
        ("priority", "priority_class", "priorityclassname"), 'Use the workload\'s own field "priority".'
    ),
    **dict.fromkeys(("schedulername", "scheduler_name"), did_you_mean("scheduler")),
    "kueue": did_you_mean("queue"),
    **dict.fromkeys(("efa", "infiniband"), did_you_mean("rdma")),
}
_SETTINGS = FieldSet(_FIELDS, _HINTS)

BLOCK = BlockSpec(
    in_workload=_SETTINGS,
    in_site=_SETTINGS,
    workload_hints={
        "k8s": "kubernetes",
        "namespace": "kubernetes.namespace",
        "project": "kubernetes.project",
        "node_selector": "kubernetes.node_selector",
        "nodeselector": "kubernetes.node_selector",
        "tolerations": "kubernetes.tolerations",
    },
    site_hints={"k8s": "kubernetes", "namespace": "kubernetes.namespace", "volumes": "kubernetes.volumes"},
)
