"""What NVIDIA's images need, by their names alone.

Where each image's CUDA version comes from:

- pytorch: NVIDIA's release notes, and the images' own output.
- tensorflow, tensorrt, tritonserver, vllm, sglang and jax: inferred to be that of the same month's pytorch.
  This agrees with Triton's compatibility table, and with the notes of five vLLM and two SGLang releases.
- tritonserver's trtllm variant: Triton's compatibility table.
- nemo: its tables of component versions for 24.05 to 24.09 and 25.09 to 26.06. The other versions are
  inferred from its Dockerfiles and their history.
- tensorrt-llm: its release notes, and Triton's table.
- cuda and cuda-dl-base: the tag.

A patch release is taken to need what its version does. A version that the tables lack, or a release
candidate, is taken to need no less than the version before it. Other images, such as the igpu variants, are
unknown.

cuda.py has the drivers for each CUDA version, gpu_support.py the GPUs, and cuda_images.py the requirements of
nvidia/cuda. All are kept apart from the snapshot's files, which `ngcflow.catalog.rebuild` writes anew. Where
the snapshot has an image's config, that wins over these tables.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ngcflow.images import cuda_images
from ngcflow.images.cuda import number
from ngcflow.images.facts import TENSORRT, TENSORRT_LLM, Facts
from ngcflow.images.reference import NGC, ImageRef

AS_OF = "2026-12-31"

# The first NGC month with each CUDA version.
_CUDA_SINCE = {
    "19.02": "10.0", "19.03": "10.1", "19.11": "10.2",
    "20.06": "11.0", "20.10": "11.1", "21.02": "11.2", "21.04": "11.3", "21.07": "11.4", "21.11": "11.5",
    "22.01": "11.6", "22.05": "11.7", "22.09": "11.8",
    "23.01": "12.0", "23.03": "12.1", "23.08": "12.2", "23.11": "12.3", "24.03": "12.4", "24.06": "12.5",
    "24.08": "12.6", "25.01": "12.8", "25.04": "12.9",
    "25.08": "13.0", "25.12": "13.1", "26.03": "13.2", "26.06": "13.3", "26.08": "13.4", "26.11": "13.5",
}  # fmt: skip
_LAST_MONTH = "26.11"

# The NGC month that each version is built on. NeMo 25.04's is not known, but for its CUDA 12.8.
_NEMO = {
    "22.01": "22.01", "22.03": "22.03", "22.04": "22.04", "22.05": "22.05", "22.07": "22.07",
    "22.08": "22.08", "22.09": "22.09", "22.11": "22.11", "22.12": "22.12", "23.01": "23.01",
    "23.02": "23.02", "23.03": "23.03", "23.04": "23.04", "23.06": "23.06", "23.08": "23.08",
    "23.10": "23.10", "24.05": "24.02", "24.07": "24.02", "24.09": "24.07", "24.12": "24.10",
    "25.02": "25.01", "25.04": "25.01", "25.07": "25.05", "25.09": "25.06", "25.11": "25.09",
    "26.02": "25.11", "26.04": "26.02", "26.06": "26.04", "26.08": "26.06",
}  # fmt: skip
_TENSORRT_LLM = {"0.20": "25.04", "0.21": "25.05", "1.0": "25.06", "1.1": "25.10", "1.2": "25.12"}
_TRITON_WITH_TENSORRT_LLM = {
    "23.10": "23.08", "24.04": "24.02", "24.05": "24.02", "24.06": "24.03", "24.07": "24.05",
    "24.08": "24.07", "24.09": "24.07", "24.10": "24.07", "24.11": "24.10", "24.12": "24.11",
    "25.01": "25.01", "25.02": "25.01", "25.03": "25.03", "25.04": "25.03", "25.05": "25.03",
    "25.06": "25.04", "25.07": "25.04", "25.08": "25.05", "25.09": "25.06", "25.10": "25.06",
    "25.11": "25.10", "25.12": "25.10", "26.01": "25.10", "26.02": "25.10", "26.03": "25.12",
    "26.04": "25.12", "26.05": "25.12", "26.06": "25.12", "26.07": "25.12",
}  # fmt: skip

_MONTH = r"(?P<version>[0-9]{2}\.(?:0[1-9]|1[0-2]))(?:\.(?:post)?[0-9]+)?"
_TENSORRT_LLM_TAG = r"(?P<version>[0-9]+\.[0-9]+)\.[0-9]+(\.post[0-9]+)?(?P<preview>(rc|\.dev).+)?"


class Release(NamedTuple):
    facts: Facts
    archs: tuple[str, ...]
    """Processors that it is built for. There may be more."""
    is_exact: bool = True
    """If not, `facts` are those of an earlier release, and it needs no less."""


class _Series(NamedTuple):
    repository: str
    tag: str
    """A pattern. Its group `preview` marks a build that may still be on the version before's base."""
    archs: tuple[str, ...] = ("amd64", "arm64")
    bases: Mapping[str, str] | None = None
    """None if each version is built on the month that it is named after."""
    product: str | None = None


_SERIES = [
    _Series("nvidia/pytorch", rf"{_MONTH}-py3"),
    _Series("nvidia/tensorflow", rf"{_MONTH}(-tf[12])?-py[23]"),
    _Series("nvidia/tensorrt", rf"{_MONTH}-py[23]", product=TENSORRT),
    _Series("nvidia/vllm", rf"{_MONTH}-py3"),
    _Series("nvidia/sglang", rf"{_MONTH}-py3"),
    _Series("nvidia/jax", rf"{_MONTH}(-\w+)?-py3", archs=("amd64",)),
    _Series("nvidia/cuda-dl-base", rf"{_MONTH}-cuda(?P<cuda>[0-9]{{2}}\.[0-9])-.+"),
    _Series("nvidia/tritonserver", rf"{_MONTH}-((pyt|tf2|vllm)-python-py3|py3(-min|-sdk|-clientsdk)?)"),
    _Series(
        "nvidia/tritonserver",
        rf"{_MONTH}-trtllm-python-py3",
        bases=_TRITON_WITH_TENSORRT_LLM,
        product=TENSORRT_LLM,
    ),
    _Series("nvidia/nemo", rf"{_MONTH}(?P<preview>[.-].+)?", bases=_NEMO),
    _Series("nvidia/tensorrt-llm/release", _TENSORRT_LLM_TAG, bases=_TENSORRT_LLM, product=TENSORRT_LLM),
    _Series("nvidia/tensorrt-llm/devel", _TENSORRT_LLM_TAG, bases=_TENSORRT_LLM, product=TENSORRT_LLM),
]


def release_of(image: ImageRef) -> Release | None:
    """What the image's name tells, or None if it tells nothing."""
    facts = cuda_images.facts_of(image)
    if facts:
        return Release(facts, cuda_images.archs_of(image))
    if image.registry != NGC:
        return None
    for series in _SERIES:
        if series.repository != image.repository:
            continue
        match = re.fullmatch(series.tag, image.tag or "")
        if match:
            return _release(series, match.groupdict())
    return None


def with_product(image: ImageRef, facts: Facts) -> Facts:
    """Add what only the name tells: that the image is there to run TensorRT, and on which month's."""
    release = release_of(image)
    if release is None or release.facts.product is None:
        return facts
    facts = facts._replace(product=release.facts.product)
    if release.is_exact:
        facts = facts._replace(release=release.facts.release)
    return facts


def _release(series: _Series, parts: Mapping[str, str]) -> Release | None:
    version = parts["version"]
    if series.bases is None:
        month = version
        is_exact = version <= _LAST_MONTH
    elif version in series.bases and not parts.get("preview"):
        month = series.bases[version]
        is_exact = True
    else:
        earlier = [base for known, base in series.bases.items() if number(known) < number(version)]
        month = max(earlier, default="")
        is_exact = False

    if parts.get("cuda"):
        return Release(Facts(cuda=parts["cuda"], release=month), series.archs)
    since = max((first for first in _CUDA_SINCE if first <= month), default=None)
    if since is None:
        return None
    facts = Facts(cuda=_CUDA_SINCE[since], release=month, product=series.product)
    return Release(facts, series.archs, is_exact)
