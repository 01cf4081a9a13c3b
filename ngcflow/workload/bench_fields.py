"""The `bench` block: how a workload's throughput is measured."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from ngcflow.errors import fault
from ngcflow.images.parse import parse
from ngcflow.workload.common_fields import COUNT, COUNT_OR_ZERO, OPTIONS, choice
from ngcflow.workload.image_field import IMAGE
from ngcflow.workload.kinds import Field, FieldSet, Scalar, did_you_mean
from ngcflow.workload.sweep_fields import SWEEP

SCOPES = ("global", "per-gpu", "steps", "bus")
PRECISIONS = ("fp32", "tf32", "fp16", "bf16", "fp8")
_FLOAT = r"\d+\.?\d*([eE][+-]?\d+)?"


def parse_positive(text: str) -> float:
    if not re.fullmatch(_FLOAT, text) or not 0 < float(text) < math.inf:
        raise fault(f'"{text}" is not a number above 0.', "Write one such as 24.6e9.")
    return float(text)


# It is distroless, but has BusyBox, bash, python3 and the data of its built-in tokenizer.
AIPERF_IMAGE = "nvcr.io/nvidia/ai-dynamo/aiperf:0.12.0"
LOAD_FIELDS = {
    "concurrency": Field(COUNT, "For a service: the requests under way at once; default 1."),
    "requests": Field(COUNT, "The requests that are timed; default 10 times concurrency, at least 100."),
    "input_tokens": Field(COUNT, "The length of each prompt; default 512."),
    "output_tokens": Field(COUNT, "The length of each answer; default 128."),
    "endpoint": Field(choice("chat", "completions", "embeddings"), "The API to load; default chat."),
    "model": Field(Scalar(str), "The model to ask for; by default the first that the server lists."),
    "tokenizer": Field(
        Scalar(str), "A Hugging Face name or a mounted folder; by default the server counts the tokens."
    ),
    "aiperf_image": Field(IMAGE, f"An image with python3 and aiperf; default {AIPERF_IMAGE}."),
    "aiperf_options": Field(OPTIONS, "More options of `aiperf profile`."),
}
_LOAD_DEFAULTS = {"concurrency": 1, "input_tokens": 512, "output_tokens": 128, "endpoint": "chat"}


def load_settings(bench: Mapping[str, Any] | None) -> dict[str, Any]:
    """The fields of a service's load test, with their defaults."""
    given = {name: value for name, value in (bench or {}).items() if name in LOAD_FIELDS}
    load = {**_LOAD_DEFAULTS, "aiperf_image": parse(AIPERF_IMAGE), **given}
    load.setdefault("requests", max(10 * load["concurrency"], 100))
    return load


BENCH = FieldSet(
    {
        "format": Field(Scalar(str), "The log's format; by default it is detected."),
        "pattern": Field(
            Scalar(str), "A regular expression for a log of your own, with a group for the rate."
        ),
        "unit": Field(Scalar(str), "The unit of what `pattern` finds, such as images/s or s/step."),
        "scope": Field(choice(*SCOPES), "What the figure that `pattern` finds covers."),
        "batch": Field(COUNT, "The global batch size, for a log that counts only steps."),
        "warmup": Field(COUNT_OR_ZERO, "How many readings to set aside; by default found from the data."),
        "sweep": Field(
            SWEEP,
            "For each field, the values to try, such as gpus: [1, 2, 4].",
        ),
        "repeats": Field(COUNT, "How many times each point runs; default 1."),
        "flops": Field(
            Scalar(parse_positive, "number", "string"), "The FLOPs that one sample takes, for MFU."
        ),
        "precision": Field(choice(*PRECISIONS), "Which of the GPU's peaks MFU is taken against."),
        "gpu_interval": Field(
            COUNT_OR_ZERO, "Seconds between samples of the GPUs; default 5, and 0 takes none."
        ),
        **LOAD_FIELDS,
    },
    {
        "repeat": did_you_mean("repeats"),
        "batch_size": did_you_mean("batch"),
        "isl": did_you_mean("input_tokens"),
        "osl": did_you_mean("output_tokens"),
        "regex": did_you_mean("pattern"),
    },
)
