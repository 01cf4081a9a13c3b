"""The fields that add Python packages to the image."""

from __future__ import annotations

import os
import re

from ngcflow.errors import fault
from ngcflow.workload.common_fields import HOST_PATH, TEXT, host_path
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import Context, Custom, Field, FieldSet, ListOf, MapOf, text_of
from ngcflow.workload.paths import JobPath
from ngcflow.workload.requirements import ARCHIVES, anchored

_FILE_ENDINGS = (".txt", ".in", ".pip", ".lock", ".toml", ".yml", ".yaml")


def _read_pip(node: YamlNode, field: str, context: Context) -> JobPath | tuple[str, ...]:
    if isinstance(node.value, dict):
        raise fault("expected a file or a list.", "Write pip: requirements.txt, or pip: [einops==0.8.1]")
    if isinstance(node.value, str) and _names_a_file(text_of(node), context.base):
        return host_path(node, context)
    lines = []
    for item in node.as_list():
        for text in text_of(item).splitlines():
            line = re.sub(r"(^|\s)#.*", "", text).strip()
            if _names_a_file(line, context.base) and line.endswith(_FILE_ENDINGS):
                line = f'-r "{line}"'
            if line:
                lines.append(anchored(line, context.base))
    return tuple(lines)


def _names_a_file(text: str, base: str) -> bool:
    """A list of one needs no brackets, so the text may also be a package."""
    if "://" in text or "\n" in text or text.startswith("-") or text.endswith(ARCHIVES):
        return False
    if text.endswith(_FILE_ENDINGS):
        return True
    return ("/" in text or "requirements" in text) and os.path.isfile(os.path.join(base, text))


_INSTALLED = FieldSet(
    {
        "pip": Field(ListOf(TEXT), "The requirements that were installed."),
        "image": Field(TEXT, "The image that the packages were installed for."),
        "packages": Field(MapOf(TEXT, TEXT), "The version of each package."),
        "urls": Field(MapOf(TEXT, TEXT), "The URL of each package that is not from an index."),
        "options": Field(ListOf(TEXT), "The options of the requirements, such as an index."),
        "folder": Field(HOST_PATH, "The packages' folder. Without it, the job installs them as it starts."),
    }
)

PIP_FIELDS: dict[str, Field] = {
    "pip": Field(
        Custom(_read_pip, ListOf(TEXT).schema()),
        "A requirements file, or a list of requirements, to install beside the image's packages.",
    ),
    "installed": Field(_INSTALLED, "The installed packages, which `run` writes into a job's record."),
}
