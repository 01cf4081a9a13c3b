"""Figures that others have published for the work of the built-in benchmarks, with their sources."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Published(NamedTuple):
    work: str
    kind: Literal["same", "floor", "peak"]
    """`floor`: the same model in another program, which a healthy GPU should reach. `peak`: a ceiling."""
    source: str
    by_gpu: Mapping[str, float]
    """In the benchmark's unit, for one GPU. A key is a pattern for all of a name that `plain_name` gives."""


_H100_SXM = "H100 80GB HBM3"
_A100_SXM = "A100 SXM4 80GB"
# The dates are those of the files, or of the runs where a source gives them.
_LAMBDA = "NVIDIA's ResNet-50 example in FP16, from lambdal/deeplearning-benchmark"
_FOUNDRY = "a GPT of this size on eight GPUs, from mosaicml/llm-foundry at 061f2c7, read 2026-12"
_BOOK = "stas00/ml-engineering, 2026-08"

PUBLISHED = (
    Published(
        "resnet50",
        "floor",
        f"{_LAMBDA}, 2024-07",
        {
            r"V100 SXM\d \d+GB": 833,
            "A10": 638,
            "RTX A6000": 916,
            "RTX 6000 ADA GENERATION": 1146,
            "RTX 3090": 905,
            "RTX 4090": 1301,
            "A100 PCIE 40GB": 1396,
            "A100 80GB PCIE": 1527,
            _A100_SXM: 1582,
            "H100 PCIE": 1851,
            _H100_SXM: 2616,
        },
    ),
    Published("resnet50", "floor", f"{_LAMBDA}, 2025-12", {"GH200 .*": 2844, "H200": 3079, "B200": 3076}),
    Published("gpt", "floor", _FOUNDRY, {"A100 SXM4 40GB": 148_289, _A100_SXM: 156_468}),
    Published("gpt-large", "floor", _FOUNDRY, {_A100_SXM: 20_513, _H100_SXM: 45_455}),
    Published(
        "all-reduce",
        "same",
        f"eight GPUs of one node, with NVLink SHARP, from {_BOOK}",
        {_H100_SXM: 480, "H200": 473, "B200": 838},
    ),
    Published("to-gpu", "same", f"nvbandwidth over PCIe 5, from {_BOOK}", {"H200": 55.4}),
    Published("from-gpu", "same", f"nvbandwidth over PCIe 5, from {_BOOK}", {"H200": 55.1}),
    Published(
        "memory",
        "peak",
        f"the data sheet's bandwidth, from {_BOOK}",
        {
            "L40S": 860,
            "A100 80GB PCIE": 1940,
            _A100_SXM: 2000,
            "H100 PCIE": 2000,
            _H100_SXM: 3350,
            "H200": 4800,
            "G?B200|B300.*": 8000,
        },
    ),
    Published("memory", "peak", "the bandwidth of DGX Spark's specification, 2026-04", {"GB10": 273}),
)

MATMUL_SOURCE = f"the data sheet's dense peak; the best shapes reach 73 to 87% of it, from {_BOOK}"
