"""The load tests of vLLM and SGLang, which print one table with slightly different rows."""

from __future__ import annotations

import re
from typing import ClassVar

from ngcflow.bench.formats.summary import NO_OUTPUT, OUTPUT_TOKENS, Run, SummaryReader, decimal, number

# Their "ITL" is the time between chunks, each of which may hold several tokens.
_KINDS = {"request": "(?:E2EL|E2E Latency)", "ttft": "TTFT", "itl": "TPOT"}
_STATISTICS = {"mean": "Mean", "p50": "Median", "p99": "P99"}
_LATENCY_ROWS = [
    rf"{statistic_label} {kind_label} \(ms\):\s+{decimal(f'{kind}_{statistic}')}"
    for kind, kind_label in _KINDS.items()
    for statistic, statistic_label in _STATISTICS.items()
]
_ONLY_IN_SGLANG = re.compile(
    r"Backend: {5}|\(retokenized\)|#Input tokens|Starting warmup with|benchmark_args="
)


class VllmBenchServeReader(SummaryReader):
    name = "vllm-bench-serve"
    markers = (b"Traffic request rate:", b"Successful requests:")
    context_markers = (
        b"request_rate=",
        b"prompt test run",
        b"Starting warmup with",
        b"request concurrency:",
        b"token throughput (tok/s):",
    )
    detail_markers = (b"s):", b" tokens", b"Failed requests:", b"Backend:", b" Result ", b"(RPS):", b"100%|")
    start = (
        r"(?:Namespace|TrafficArgs)\(.*\brequest_rate=|Starting initial single prompt|Starting warmup with \d"
        r"|Traffic request rate:|Max(?:imum)? request concurrency:|= [\w/ ]{5,30} Benchmark Result ="
        r"|Successful requests: {5}"
    )
    fields = (
        r"\bmodel='(?P<model>[^']{1,200})'.*\brequest_rate=",
        rf"\bdataset_name='random'(?=.*\bnum_prompts={number('prompts')})",
        rf"\bnum_prompts={number('prompts')}(?=.*\bdataset_name='random')",
        rf"(?:Traffic request rate|\(RPS\)):\s+{number('request_rate')}",
        rf"request concurrency:\s+{number('concurrency')}",
        rf"Successful requests:\s+{number('requests')}",
        rf"Failed requests:\s+{number('failed_requests')}",
        rf"Total input tokens:\s+{number('total_input')}",
        rf"Total generated tokens:\s+{number('total_output')}",
        rf"\(retokenized\):\s+{number('retokenized')}",
        rf"Request throughput \(req/s\):\s+{decimal('requests_per_second')}",
        rf"Output token throughput \(tok/s\):\s+{decimal('rate')}",
        *_LATENCY_ROWS,
    )
    results: ClassVar = {"rate": OUTPUT_TOKENS, "requests_per_second": "requests/s"}

    def __init__(self) -> None:
        super().__init__()
        self._is_in_appendix = False

    def begin_run(self) -> None:
        super().begin_run()
        self._is_in_appendix = False

    def read(self, line: str) -> None:
        if "Steady-State Result" in line:
            self._is_in_appendix = True  # It repeats the table's labels, for a part of the run.
        if self._is_in_appendix and "token throughput" in line:
            return
        super().read(line)
        # The bar of the requests has no label.
        bar = re.search(r"(?<![a-z)]: )100%\|[^|]*\| *(\d{1,9})/\1 \[", line)
        if bar and self.has_begun and not self.result_name(self.runs[-1]):
            self.runs[-1]["sent"] = int(bar[1])

    def completed(self, run: Run) -> Run:
        if "total_output" in run:
            # Only a run without output tokens, as of embeddings, is measured in requests.
            run.pop("requests_per_second", None)
        succeeded = run.get("requests")
        # SGLang, and vLLM before 0.11.1, do not print how many failed.
        sent = run.get("sent") or run.get("prompts")
        if sent and succeeded is not None and sent >= succeeded:
            run.setdefault("failed_requests", sent - succeeded)
        for total, mean in (("total_input", "input_tokens"), ("total_output", "output_tokens")):
            if succeeded and run.get(total):
                run[mean] = round(run[total] / succeeded, 1)
        # SGLang counts the tokens that it asked for, unless the server says how many it gave.
        if run.get("retokenized") == 0 and run.get("total_output"):
            run["failure"] = NO_OUTPUT
        return run


class SglangBenchReader(VllmBenchServeReader):
    """bench_serving and bench_offline_throughput."""

    name = "sglang-bench"

    def __init__(self) -> None:
        super().__init__()
        self._is_sglang = False

    @property
    def count(self) -> int:
        return super().count if self._is_sglang else 0

    def read(self, line: str) -> None:
        super().read(line)
        if _ONLY_IN_SGLANG.search(line):
            self._is_sglang = True
