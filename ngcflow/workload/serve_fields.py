"""The `serve` block, which makes a workload a service."""

from __future__ import annotations

import re
from typing import NamedTuple

from ngcflow.errors import fault
from ngcflow.workload.bench_fields import parse_positive
from ngcflow.workload.common_fields import BOOL, COUNT, DURATION, HOST_PATH, SIZE
from ngcflow.workload.document import YamlNode
from ngcflow.workload.kinds import Context, Field, FieldSet, Scalar, Schema, Values, did_you_mean
from ngcflow.workload.values import matching

NGC_KEY = "NGC_API_KEY"
_REPLICAS = r"(?:(?P<least>[0-9]{1,4})\.\.)?(?P<most>[1-9][0-9]{0,3})"


class Replicas(NamedTuple):
    least: int
    most: int

    def __str__(self) -> str:
        if self.least == self.most:
            return str(self.most)
        return f"{self.least}..{self.most}"


def parse_replicas(text: str) -> Replicas:
    match = re.fullmatch(_REPLICAS, text)
    if match:
        most = int(match["most"])
        least = int(match["least"] or most)
        if least <= most:
            return Replicas(least, most)
    raise fault(f'"{text}" is not a number of replicas.', "Write 2, or LEAST..MOST, such as 1..4.")


def _parse_port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or not 0 < int(text) < 65536:
        raise fault(f'"{text}" is not a TCP port.', "Write the one that the server listens on, such as 8000.")
    return int(text)


class _Serve(FieldSet):
    """`serve: true` takes every default."""

    def convert(self, node: YamlNode, field: str, context: Context) -> Values:
        if isinstance(node.value, str) and not node.is_null:
            if node.value.lower() != "true":
                raise fault("expected true, or a mapping.", "Write serve: {port: 8000}, or leave it out.")
            return {}
        return super().convert(node, field, context)

    def schema(self) -> Schema:
        return {"anyOf": [super().schema(), {"const": True}]}


_WORD = Scalar(matching(r"\w[\w.-]{0,199}", "a name", "Use letters, digits and . _ -"))

SERVE = _Serve(
    {
        "port": Field(
            Scalar(_parse_port, "integer"),
            "The port that the server listens on; default 8000, or 30000 for SGLang.",
        ),
        "health": Field(
            Scalar(matching(r"tcp|/[\w./~%?&=:,+@-]{0,999}", "a URL's path", "Write /health, or tcp.")),
            "The URL path that answers once the server is ready, or tcp to wait for an open port.",
        ),
        "startup": Field(DURATION, "How long the server may take to become healthy; default 30m."),
        "public": Field(
            BOOL, "Opens the service to the outside, on Kubernetes by a LoadBalancer; default false."
        ),
        "replicas": Field(
            Scalar(parse_replicas, "integer", "string"),
            "A number, or a range such as 1..4 to autoscale; default 1.",
        ),
        "metric": Field(
            Scalar(
                matching(r"[A-Za-z_][\w:]{0,199}", "a metric", "Write cpu, concurrency, rps or its name.")
            ),
            "What to scale on: cpu, a Prometheus metric, or with Knative concurrency or rps.",
        ),
        "target": Field(Scalar(parse_positive, "number"), "The metric's value to aim at for each replica."),
        "cache": Field(
            HOST_PATH,
            "A folder that keeps the downloaded model, through HF_HOME, XDG_CACHE_HOME or NIM_CACHE_PATH.",
        ),
        "cache_size": Field(SIZE, "The size of a claim that the NIM operator makes; default 100G."),
        "nim": Field(BOOL, "Whether the image is a NIM; by default, whether its name is under nim/."),
        "profile": Field(_WORD, "The NIM's model profile."),
        "engine": Field(_WORD, "The engine of the NIM's profiles to cache, such as tensorrt_llm or vllm."),
        "precision": Field(_WORD, "The precision of the NIM's profiles to cache, such as fp8."),
        "tensor_parallelism": Field(COUNT, "The number of GPUs over which a NIM splits each layer."),
    },
    {
        **dict.fromkeys(("min_replicas", "max_replicas", "scale", "autoscale"), "Write replicas: 1..4"),
        **dict.fromkeys(("path", "probe", "healthcheck", "readiness"), did_you_mean("health")),
        "timeout": did_you_mean("startup"),
        "tp": did_you_mean("tensor_parallelism"),
        "pipeline_parallelism": "It is the number of nodes.",
    },
)
