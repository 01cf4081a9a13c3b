"""TensorRT-LLM: trtllm-bench, and the benchmarks that came before it."""

from __future__ import annotations

from typing import ClassVar

from ngcflow.bench.formats.summary import OUTPUT_TOKENS, Run, SummaryReader, decimal, number

_BREAKDOWNS = [
    rf"\[{label}\] {statistic.upper()} *: {decimal(f'{kind}_{statistic}')}"
    for kind, label in (("request", "Latency"), ("ttft", "TTFT"), ("itl", "TPOT"))
    for statistic in ("p50", "p99")
]
_OLD_LATENCIES = [
    rf"\] {prefix}_{label}\(ms\) {decimal(f'{kind}_{statistic}')}"
    for kind, label in (
        ("request", "sequence_latency"),
        ("ttft", "time_to_first_token"),
        ("itl", "inter_token_latency"),
    )
    for statistic, prefix in (("mean", "avg"), ("p50", "p50"), ("p99", "p99"))
]


class TrtllmBenchReader(SummaryReader):
    name = "trtllm-bench"
    markers = (b"Preparing to run ", b"= ENGINE DETAILS", b" BACKEND", b"= REQUEST DETAILS", b"Throughput (")
    detail_markers = (b"Model:", b"P Size:", b"Number of requests:", b"Average ", b"] P50", b"] P99")
    start = (
        r"Preparing to run (?:throughput|latency) benchmark"
        r"|= (?:ENGINE DETAILS|REQUEST DETAILS|\w+ BACKEND)\s*$"
    )
    fields = (
        r"\bModel:(?:\t| {5})\s*(?P<model>\S{1,200})",
        rf"TP Size:\s+{number('tensor_parallel')}",
        rf"PP Size:\s+{number('pipeline_parallel')}",
        rf"Number of requests:\s+{number('requests')}",
        rf"Average Input Length \(tokens\):\s+{decimal('input_tokens')}",
        rf"Average Output Length \(tokens\):\s+{decimal('output_tokens')}",
        # Before there was a total with the prompts, the plain figure was that of the output.
        rf"(?:Total Output|(?<!Total )(?<!Generation )Token) Throughput "
        rf"\(tokens/sec\):\s+{decimal('rate')}",
        rf"Total Token Throughput \(tokens/sec\):\s+{decimal('total_rate')}",
        rf"Generation Token Throughput \(tokens/sec\):\s+{decimal('generation_rate')}",
        rf"Average request latency \(ms\):\s+{decimal('request_mean')}",
        rf"Average time-to-first-token (?:\[TTFT\] )?\(ms\):\s+{decimal('ttft_mean')}",
        rf"Average (?:time-per-output-token \[TPOT\]|inter-token latency) \(ms\):\s+{decimal('itl_mean')}",
        *_BREAKDOWNS,
    )
    results: ClassVar = {"rate": OUTPUT_TOKENS}

    def read(self, line: str) -> None:
        super().read(line)
        run = self.runs[-1]
        if "Generation Token Throughput" in line and "total_rate" in run:
            # In the old report of `trtllm-bench latency`, the total is of the output alone.
            run.setdefault("rate", run["total_rate"])
            self.has_begun = True

    def completed(self, run: Run) -> Run:
        if run.get("tensor_parallel") and run.get("pipeline_parallel"):
            run["gpus"] = run["tensor_parallel"] * run["pipeline_parallel"]
        return run


class TrtllmBenchmarkReader(SummaryReader):
    """gptManagerBenchmark, gptSessionBenchmark and benchmark.py."""

    name = "trtllm-benchmark"
    markers = (b"[BENCHMARK] ",)
    start = r"\] num_samples\b|\[BENCHMARK\] .* (?:tokens_per_sec|tokensPerSec) "
    fields = (
        rf"\] num_samples {number('requests')}",
        rf"\] num_error_samples {number('failed_requests')}",
        rf" batch_size {number('batch')} input_length {number('input_tokens')}",
        rf" output_length {number('output_tokens')}",
        rf" (?:token_throughput\(token/sec\)|tokens_per_sec|tokensPerSec) {decimal('rate')}",
        *_OLD_LATENCIES,
    )
    results: ClassVar = {"rate": OUTPUT_TOKENS}
