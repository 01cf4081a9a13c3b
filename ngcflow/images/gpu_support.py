"""Which GPUs each CUDA version, NGC month and TensorRT has code for.

TensorRT's limits come from its release notes and from users' reports, and its months from the images'
variables. That 24.12 is the last month for Volta is inferred from 25.01's minimum of compute capability 7.5.
"""

from __future__ import annotations

from typing import NamedTuple

from ngcflow.images import cuda
from ngcflow.images.cuda import Number
from ngcflow.images.facts import TENSORRT, TENSORRT_LLM, Facts
from ngcflow.images.hardware import Gpu

# The first CUDA that runs on each capability, and on those above it.
_FIRST_CUDA: dict[Number, Number] = {
    (7, 0): (9, 0),
    (7, 5): (10, 0),
    (8, 0): (11, 0),
    (9, 0): (11, 8),
    (10, 0): (12, 8),
    (11, 0): (13, 0),
    (12, 0): (12, 8),
    (12, 1): (12, 9),
}
NEWEST_GENERATION = max(_FIRST_CUDA)[0]
# These joined a generation later: the first CUDA that names each. Before that, they run its older code.
_NAMED_BY: dict[Number, Number] = {(8, 6): (11, 1), (8, 9): (11, 8), (10, 3): (12, 9)}
_LOWEST_BY_CUDA: dict[int, Number] = {11: (3, 5), 12: (5, 0), 13: (7, 5)}


class Lowest(NamedTuple):
    """The lowest compute capability that is surely supported, and the lowest that may be."""

    sure: Number = ()
    possible: Number = ()


# From each NGC month on. Pascal was dropped at some time in 2024.
_LOWEST_BY_MONTH = {
    "19.02": Lowest((6, 0), (6, 0)),
    "24.01": Lowest((7, 0), (6, 0)),
    "25.01": Lowest((7, 5), (7, 5)),
}
# 24.05 brought TensorRT 10, without Pascal, and 24.10 brought 10.5, without Volta.
# TensorRT-LLM gave up Turing with 0.14, and later stopped building for it.
_LOWEST_BY_PRODUCT = {
    TENSORRT: {"24.05": Lowest((7, 0), (7, 0)), "24.10": Lowest((7, 5), (7, 5))},
    TENSORRT_LLM: {
        "23.08": Lowest((7, 0), (7, 0)),
        "24.10": Lowest((8, 0), (7, 5)),
        "25.04": Lowest((8, 0), (8, 0)),
    },
}
# TensorRT-LLM builds Blackwell's kernels for one capability each: the version that added it, and its month.
_ADDED_TO_TENSORRT_LLM: dict[Number, tuple[str, str]] = {(12, 1): ("1.0", "25.06"), (10, 3): ("1.1", "25.10")}


def lowest_capability(facts: Facts) -> Lowest:
    limits = [_in_month(_LOWEST_BY_PRODUCT.get(facts.product or "", {}), facts.release)]
    if facts.gpu_architectures:
        built = min(map(cuda.major_minor, facts.gpu_architectures))
        limits.append(Lowest(built, built))
    else:
        limits.append(_in_month(_LOWEST_BY_MONTH, facts.release))
    if facts.cuda:
        major = min(cuda.major_minor(facts.cuda)[0], max(_LOWEST_BY_CUDA))
        limits.append(Lowest(possible=_LOWEST_BY_CUDA.get(major, ())))
    return Lowest(max(limit.sure for limit in limits), max(limit.possible for limit in limits))


def is_too_old(facts: Facts, gpu: Gpu) -> bool:
    return bool(gpu.capability) and gpu.capability < lowest_capability(facts).possible


def cuda_that_it_lacks(facts: Facts, gpu: Gpu) -> str | None:
    """The first CUDA that supports the GPU, if the image's is older."""
    generation = max((key for key in _FIRST_CUDA if key <= gpu.capability), default=None)
    if not facts.cuda or generation is None:
        return None
    first = _FIRST_CUDA[generation]
    # TensorRT refuses a capability that it does not know by number.
    if facts.product:
        first = _NAMED_BY.get(gpu.capability, first)
    if cuda.major_minor(facts.cuda) < first:
        return cuda.dotted(first)
    return None


def tensorrt_llm_that_it_lacks(facts: Facts, gpu: Gpu) -> str | None:
    """The first TensorRT-LLM that supports the GPU, if the image's is older."""
    if facts.product != TENSORRT_LLM or not facts.release or gpu.capability not in _ADDED_TO_TENSORRT_LLM:
        return None
    version, month = _ADDED_TO_TENSORRT_LLM[gpu.capability]
    if facts.release < month:
        return version
    return None


def predates(facts: Facts, gpu: Gpu) -> bool:
    """Whether the image's CUDA knows the GPU's generation, but not the GPU."""
    return facts.cuda is not None and cuda.major_minor(facts.cuda) < _NAMED_BY.get(gpu.capability, ())


def is_doubtful(facts: Facts, gpu: Gpu) -> bool:
    """Frameworks compile kernels at run time, which may fail for a GPU that their CUDA does not name."""
    if not facts.cuda or not facts.release or not predates(facts, gpu):
        return False
    # Ada is known to run their code for 8.6.
    return gpu.capability != (8, 9) or cuda.major_minor(facts.cuda) < _NAMED_BY[8, 6]


def _in_month(since: dict[str, Lowest], release: str | None) -> Lowest:
    months = [month for month in since if release and month <= release]
    if not months:
        return Lowest()
    return since[max(months)]
