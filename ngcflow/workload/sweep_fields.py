"""The field that makes one job of many settings."""

from __future__ import annotations

import os

from ngcflow.errors import fault
from ngcflow.workload.common_fields import TEXT
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import Context, Custom, Field, MapOf, Scalar, text_of
from ngcflow.workload.paths import RelativeText
from ngcflow.workload.pip_fields import PIP_FIELDS

# For each field that may hold a host path, how such a value ends.
_PATH_ENDINGS: dict[str, str | tuple[str, ...]] = {
    "sweep.home": "",
    "sweep.mounts": "",
    "sweep.pip": ".txt",
    "sweep.image": (".sif", ".sqsh"),
}


def _values(node: YamlNode, field: str, context: Context) -> tuple[str, ...] | None:
    if node.value == "" and node.origin.source == "--set":
        return None  # As for any field, this removes the file's.
    if isinstance(node.value, list):
        texts = [text_of(item) for item in node.value]
        is_missing = not texts or any(item.plain and not item.value for item in node.value)
    else:
        texts = [text.strip() for text in text_of(node).split(",")]
        is_missing = not all(texts)
    if is_missing:
        raise fault("a value is missing.", "Write a list, such as [1, 2, 4].")
    return tuple(dict.fromkeys(_anchored(text, field, context.base) for text in texts))


def _anchored(text: str, field: str, folder: str) -> str:
    """A relative path becomes absolute now, as its field reads it later, and perhaps in another folder."""
    is_path = field in _PATH_ENDINGS and text.endswith(_PATH_ENDINGS[field])
    if is_path and text and text[0] not in "/~$[{":
        return RelativeText(os.path.join(folder, text))
    return text


SWEEP = MapOf(Scalar(str), Custom(_values, {"type": ["array", "string", "number"], "items": TEXT.schema()}))
SWEEP_FIELDS: dict[str, Field] = {
    "sweep": Field(SWEEP, "The values to try for each variable or field. Each combination runs as one copy."),
    "installed_by_point": Field(
        MapOf(TEXT, PIP_FIELDS["installed"].kind),
        "In a sweep of image or pip, the packages of each submission, which `run` writes into the record.",
    ),
}
