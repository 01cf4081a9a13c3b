"""A field that names an image: a reference, or a file."""

from __future__ import annotations

import re

from ngcflow.images.parse import parse
from ngcflow.images.reference import ImageRef
from ngcflow.runtimes import all_runtimes
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import Context, Custom, text_of
from ngcflow.workload.paths import JobPath, parse_path


def _readers_of_files() -> dict[str, list[str]]:
    readers: dict[str, list[str]] = {}
    for runtime in all_runtimes():
        for ending in runtime.file_endings:
            readers.setdefault(ending, []).append(runtime.name)
    return readers


# For each ending of an image file, the runtimes that can run one.
READERS_OF_FILE = _readers_of_files()
IMAGE_FILES = tuple(READERS_OF_FILE)
# With one of the rarer endings, what has a registry or a tag is still a reference.
_REFERENCE = r"://|^(?!.*\.(?:sif|sqsh)$)(?:(?:\w[\w-]*\.[\w.-]+|localhost)[/#]|\w[\w./-]*:)"


def _image(node: YamlNode, field: str, context: Context) -> ImageRef | JobPath:
    text = text_of(node)
    if text.endswith(IMAGE_FILES) and not re.search(_REFERENCE, text):
        return parse_path(text, context.base)
    return parse(text)


IMAGE = Custom(_image, {"type": "string"})
