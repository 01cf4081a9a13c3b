"""The workload that loads a service with NVIDIA's AIPerf."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ngcflow import resources
from ngcflow.errors import fault
from ngcflow.jobs.preflight import expanded
from ngcflow.redaction import command_without_secrets
from ngcflow.workload import paths
from ngcflow.workload.bench_fields import LOAD_FIELDS, load_settings
from ngcflow.workload.plan import Plan
from ngcflow.workload.values import Gpus
from ngcflow.workload.workload import Workload

_OUR_FLAGS = {
    **dict.fromkeys(("--url", "-u"), "To load another server, run AIPerf and give its log to `bench parse`."),
    **dict.fromkeys(("--model", "--model-names", "-m"), "Write bench.model."),
    **dict.fromkeys(("--artifact-dir", "--output-artifact-dir"), "Give the workload an output."),
    "--concurrency": "Write bench.concurrency, or sweep concurrency.",
}
_KEY_IN_A_HEADER = re.compile(r"(?i)(^|=|-H)(authorization|(x-)?api-key):")
_TRITONS_HEALTH = "/v2/health/ready"
_FIXED_OPTIONS = (
    # Without these two, a server that hangs would keep its GPUs for six hours a request.
    "--request-timeout-seconds=600",
    "--failed-request-threshold=0.5",
    "--ui=none",
    "--no-gpu-telemetry",
    "--no-server-metrics",
)
_LENGTH_FLAGS = ("--osl", "--output-tokens", "--seq")
_DATA_SET_FLAGS = ("--input-file", "--public-dataset")
_LEAST_WARM_UP = 4
# What Hugging Face's library needs to download a tokenizer. The server's cache is not mounted.
_HUB_VARIABLES = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_ENDPOINT")


def check_load_test(plan: Plan) -> None:
    """Raises InputError if the workload cannot be measured as it says."""
    given = plan.workload.bench or {}
    service = plan.service
    if service is None:
        for name in LOAD_FIELDS:
            if name in given:
                raise fault(f"bench.{name} is for the load test of a service, and this has no serve block.")
        return
    _check_options(given.get("aiperf_options", ()))
    load = load_settings(given)
    if load["requests"] < load["concurrency"]:
        message = f"{load['requests']} requests cannot give a concurrency of {load['concurrency']}."
        raise fault(message, "Raise bench.requests, or leave it out.")
    if service.replicas != (1, 1):
        message = "a benchmark measures one replica, as a service is healthy before all of them are."
        raise fault(message, "Add --set serve.replicas=1")
    if service.health == _TRITONS_HEALTH and "model" not in given:
        message = "AIPerf needs OpenAI's API, and this server has Triton's own."
        remedy = "Run perf_analyzer against it, and give that log to `bench parse`."
        raise fault(message, f"{remedy} If it does serve OpenAI's API too, name the model in bench.model.")


def _check_options(options: Sequence[str]) -> None:
    for option in options:
        flag = option.partition("=")[0]
        if flag in _OUR_FLAGS:
            raise fault(f"bench.aiperf_options: ngcflow sets {flag} itself.", _OUR_FLAGS[flag])
        if flag == "--api-key" or _KEY_IN_A_HEADER.search(option):
            message = "bench.aiperf_options: the key would show in the list of processes."
            raise fault(message, "Measure the server without a key. It is removed after the test.")


def client_of(server: Plan) -> Workload:
    """Without its command. It gets the server's mounts only where it may have to read a file."""
    own = server.workload
    load = load_settings(own.bench)
    client = Workload(
        f"{server.name}-load",
        load["aiperf_image"],
        command=("aiperf",),
        entrypoint=False,
        gpus=Gpus(0),
        user=own.user,
        output=own.output,
    )
    if "tokenizer" not in load and "aiperf_options" not in load:
        return client
    return replace(
        client,
        mounts=own.mounts,
        env={name: value for name, value in own.env.items() if name in _HUB_VARIABLES},
        pass_env=tuple(name for name in own.pass_env if name in _HUB_VARIABLES),
        secrets=tuple(name for name in own.secrets if name in _HUB_VARIABLES),
    )


def command_of(server: Plan, url: str, job_id: str, seed: int) -> tuple[str, ...]:
    """Each run of a server needs its own `seed`, or the prompts would be in the server's prefix cache."""
    assert server.service
    load = load_settings(server.workload.bench)
    order = {
        "url": url,
        "startup": server.service.startup,
        "model": load.get("model"),
        "concurrency": load["concurrency"],
        "artifacts": _artifacts(server, job_id),
        "arguments": _arguments(server.workload.bench or {}, seed),
    }
    return ("python3", "-c", resources.read("templates", "load_test.py"), json.dumps(order))


def facts_of(server: Workload) -> dict[str, str]:
    """What makes two loads differ, beyond what AIPerf's figures show."""
    load = load_settings(server.bench)
    options = command_without_secrets(tuple(load.get("aiperf_options", ())))
    return {"endpoint": load["endpoint"], "option_list": shlex.join(options) or "empty"}


def _artifacts(server: Plan, job_id: str) -> str | None:
    """The folder in which AIPerf's own files are kept, if the workload has an output."""
    output = server.workload.output
    if not output:
        return None
    folder = paths.OUTPUT
    if not server.has_container:
        folder = expanded(output.bind(paths.NAME, f"{server.name}-load").bind(paths.JOB_ID, job_id)) or ""
    return os.path.join(folder, f"aiperf-{job_id}")


def _arguments(bench: Mapping[str, Any], seed: int) -> list[str]:
    """One of the user's options takes the place of ours of the same name."""
    load = load_settings(bench)
    options = list(load.get("aiperf_options", ()))
    named = {option.partition("=")[0] for option in options}
    warm_up = max(load["concurrency"], _LEAST_WARM_UP)
    ours = [
        f"--endpoint-type={load['endpoint']}",
        f"--concurrency={load['concurrency']}",
        f"--request-count={load['requests']}",
        f"--warmup-request-count={warm_up}",
        f"--random-seed={seed}",
        f"--tokenizer={load.get('tokenizer', 'builtin')}",
        *_FIXED_OPTIONS,
    ]
    if "tokenizer" not in load:
        # The built-in tokenizer is not the model's. It can size prompts, but must not count.
        ours.append("--use-server-token-count")
    is_synthetic = named.isdisjoint(_DATA_SET_FLAGS)
    if is_synthetic:
        prompts = load["requests"] + warm_up  # So that none is sent twice.
        ours += [f"--isl={load['input_tokens']}", f"--num-dataset-entries={prompts}"]

    in_each_request = []
    if load["endpoint"] != "embeddings":
        ours += ["--streaming", "--use-legacy-max-tokens"]
        has_own_length = any(flag.startswith(_LENGTH_FLAGS) for flag in named)
        if (is_synthetic or "output_tokens" in bench) and not has_own_length:
            ours.append(f"--osl={load['output_tokens']}")
            # Otherwise the model decides how long an answer is. Not every server heeds both.
            in_each_request = ["ignore_eos:true", f"min_tokens:{load['output_tokens']}"]
    kept = [option for option in ours if option.partition("=")[0] not in named]
    return [*kept, *(f"--extra-inputs={pair}" for pair in in_each_request), *options]
