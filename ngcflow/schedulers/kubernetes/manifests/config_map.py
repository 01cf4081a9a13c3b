"""A small code folder as a ConfigMap."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from typing import NamedTuple
from zlib import crc32

from ngcflow.schedulers.kubernetes.manifests.code import CodeFile
from ngcflow.schedulers.kubernetes.manifests.manifest import Object, without_empty
from ngcflow.workload import paths

# Where the init container has what the ConfigMaps hold.
PACKED = "/mnt/packed-code"
# A ConfigMap holds 1 MiB. The rest is for base64 and for the files' names.
_MAX_BYTES = 700 * 1024
_MAX_FILES = 1000
# `kubectl apply` keeps a copy of the object in an annotation, which holds 256 KiB.
_APPLY_LIMIT = 250_000
_VALID_KEY = r"[A-Za-z_][\w.-]{0,200}"


class PackedCode(NamedTuple):
    config_maps: list[Object]
    """Without the apiVersion, the kind and the labels."""
    volume: Object
    """The source of a volume that has their content."""
    inside: str
    """The folder of that volume to mount."""
    command: list[str]
    """It makes the files of /code from those of PACKED."""
    needs_server_side: bool


def holds(files: list[CodeFile]) -> bool:
    # Kubernetes keeps these paths for itself.
    if any(file.path.startswith("..") for file in files):
        return False
    return len(files) <= _MAX_FILES and sum(len(file.content) for file in files) <= _MAX_BYTES


def pack(files: list[CodeFile], job_name: str) -> PackedCode:
    contents: dict[str, Object] = {"data": {}, "binaryData": {}}
    items = []
    checksum = 0
    for number, file in enumerate(files):
        key = _key(file.path, number)
        text = _as_exact_text(file.content)
        if text is None:
            contents["binaryData"][key] = b64encode(file.content).decode()
        else:
            contents["data"][key] = text
        item: Object = {"key": key, "path": file.path}
        if file.executable:
            item["mode"] = 0o755
        items.append(item)
        checksum = crc32(repr(file).encode(), checksum)

    # It is named after its content, so that newer code never changes a job that is queued or running.
    name = f"{job_name}-code-{checksum:08x}"
    return PackedCode(
        config_maps=[{"metadata": {"name": name}, "immutable": True, **without_empty(**contents)}],
        volume={"configMap": without_empty(name=name, items=items)},
        # The volume's top has links, and kubelet's own folders, which programs such as Triton trip over.
        inside="..data",
        command=["cp", "-R", f"{PACKED}/.", paths.CODE],
        needs_server_side=_is_too_big_to_apply(files, contents),
    )


def _key(path: str, number: int) -> str:
    if re.fullmatch(_VALID_KEY, path, re.ASCII):
        return path
    plain = re.sub(r"[^A-Za-z0-9_.-]", "-", path)
    return f"{number}-{plain[-200:]}"


def _as_exact_text(content: bytes) -> str | None:
    """The text from which the pod gets the very same bytes, if there is one."""
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError:
        return None
    if not re.sub(r"[\n\r\t]", "", text).isprintable():
        return None
    return text


def _is_too_big_to_apply(files: list[CodeFile], contents: Object) -> bool:
    # A byte takes at most six characters of JSON.
    if sum(len(file.content) for file in files) <= _APPLY_LIMIT // 6:
        return False
    text = json.dumps(contents)
    # Go writes <, > and & as escapes of six characters.
    escaped = sum(text.count(character) for character in "<>&")
    return len(text) + 5 * escaped > _APPLY_LIMIT
