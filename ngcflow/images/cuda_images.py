"""What an nvidia/cuda image needs, by its tag."""

from __future__ import annotations

import re

from ngcflow.images.cuda import Number, dotted, major_minor
from ngcflow.images.facts import Facts
from ngcflow.images.reference import DOCKER_HUB, NGC, ImageRef

_TAG = r"([0-9]{1,2}\.[0-9](?:\.[0-9])?)(?:-\w+)?-(?:base|runtime|devel)(?:-.+)?"

# The older driver branches on which NVIDIA_REQUIRE_CUDA lets each version start, from copies of NVIDIA's
# Dockerfiles.
_BRANCHES: dict[Number, tuple[int, ...]] = {
    (12, 0): (450, 470, 510, 515, 520),
    (12, 1): (450, 470, 510, 515, 525),
    (12, 2): (450, 470, 525),
    (12, 4): (470, 525, 535),
    (12, 6): (470, 535, 550),
    (12, 8): (470, 535, 550, 560, 565),
    (12, 9): (535, 550, 560, 565, 570),
    (13, 0): (535, 550, 565, 570, 575),
}
_NO_GEFORCE_SINCE = (12, 5)
_NOT_GEFORCE = ["brand=tesla", "brand=quadro"]


def facts_of(image: ImageRef) -> Facts | None:
    match = re.fullmatch(_TAG, image.tag or "")
    if not match or image.repository != "nvidia/cuda" or image.registry not in (NGC, DOCKER_HUB):
        return None
    return Facts(cuda=match[1], requirements=_requirements(major_minor(match[1])))


def archs_of(image: ImageRef) -> tuple[str, ...]:
    """The processors that it is surely built for. Builds for other systems are often for amd64 alone."""
    if re.search(r"-ubuntu2[2-9]", image.tag or ""):
        return ("amd64", "arm64")
    return ("amd64",)


def _requirements(version: Number) -> tuple[str, ...]:
    """NVIDIA_REQUIRE_CUDA, as far as it is known."""
    exceptions = [f"driver>={branch},driver<{branch + 1}" for branch in _BRANCHES.get(version, ())]
    if version >= _NO_GEFORCE_SINCE and exceptions:
        exceptions = [f"{brand},{driver}" for brand in _NOT_GEFORCE for driver in exceptions]
    elif version >= _NO_GEFORCE_SINCE:
        exceptions = _NOT_GEFORCE
    if not exceptions:
        return ()
    return (" ".join([f"cuda>={dotted(version)}", *exceptions]),)
