"""Each GPU's peak TFLOP/s on dense matrices. The data sheets' figures with sparsity are double these."""

from __future__ import annotations

import re

# These are as torchtitan, Lightning and NVIDIA's exemplar-performance take them from the data sheets.
# The first model that matches counts. The figure for fp16 holds for bf16 too.
# GB10 is missing because NVIDIA gives only its sparse FP4 peak.
_PEAKS: dict[str, dict[str, float]] = {
    r"V100S": {"fp16": 130},
    r"V100 PCIE": {"fp16": 112},
    r"V100": {"fp16": 125},
    r"T4": {"fp16": 65},
    r"A100": {"fp16": 312, "tf32": 156},
    r"H100 PCIE": {"fp16": 756, "fp8": 1513, "tf32": 378},
    r"H100 NVL": {"fp16": 835},
    r"H200 NVL": {"fp16": 840},
    r"H100|G?H200": {"fp16": 989, "fp8": 1979, "tf32": 494.5},
    r"B[23]00": {"fp16": 2250, "fp8": 4500, "tf32": 1125},
    r"GB[23]00": {"fp16": 2450, "fp8": 4900, "tf32": 1250},
    r"L40S": {"fp16": 362, "fp8": 733, "tf32": 183},
    r"L40": {"fp16": 181},
    r"L4": {"fp16": 121},
}


def plain_name(gpu: str) -> str | None:
    """In capitals, without the brand. None for a slice of a GPU, and for a mix of models."""
    name = re.sub(r"[-_\s]+", " ", gpu.upper())
    if "+" in name or "MIG" in name:
        return None
    return re.sub("^(NVIDIA |TESLA |GEFORCE )*", "", name)


def peak_tflops(gpu: str, precision: str) -> float | None:
    name = plain_name(gpu)
    if name is None:
        return None
    if precision == "bf16":
        precision = "fp16"
    for model, peaks in _PEAKS.items():
        if re.search(rf"\b({model})\b", name):
            return peaks.get(precision)
    return None
