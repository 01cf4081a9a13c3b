"""The benchmarks of vLLM and SGLang that need no server, and vLLM's own bar in any program."""

from __future__ import annotations

import re
from collections import Counter
from typing import ClassVar

from ngcflow.bench.formats.reader import RunFailure, Series
from ngcflow.bench.formats.servers import RAY_REPEATED, SEVERAL_WORKERS
from ngcflow.bench.formats.summary import OUTPUT_TOKENS, Run, SummaryReader, number
from ngcflow.bench.steady import MIN_READINGS


class VllmBenchThroughputReader(SummaryReader):
    name = "vllm-bench-throughput"
    markers = (b" requests/s",)
    start = r"Throughput: [\d.]+ requests/s"
    fields = (
        rf"Throughput: .{{1,80}} total tokens/s, {number('rate')} output tokens/s",
        rf"Throughput: [\d.]+ requests/s, {number('total_rate')} tokens/s",
        rf"Throughput: {number('requests_per_second')} requests/s\s*$",
    )
    results: ClassVar = {
        "rate": OUTPUT_TOKENS,
        "total_rate": "total tokens/s",
        "requests_per_second": "requests/s",
    }

    def completed(self, run: Run) -> Run:
        if "total_rate" in run:
            run["note"] = "this version counts the tokens of the prompts too"
        return run


class VllmBenchLatencyReader(SummaryReader):
    name = "vllm-bench-latency"
    scope = "steps"
    markers = (b"Avg latency: ", b" iterations: ")
    detail_markers = (b"percentile latency: ",)
    fields = (
        rf"Avg latency: {number('seconds')} seconds",
        rf"\b50% percentile latency: {number('request_p50')} seconds",
        rf"\b99% percentile latency: {number('request_p99')} seconds",
    )
    results: ClassVar = {"rate": "batches/s", "seconds": "s"}
    milliseconds_per_unit = 1000

    def read(self, line: str) -> None:
        # The bars go to stderr, so their place in the log says nothing of where a run begins.
        if re.search(r"(?:Warmup|Profiling|Bench) iterations: +\d+%", line):
            self.has_begun = True
        else:
            super().read(line)

    def completed(self, run: Run) -> Run:
        seconds = run.pop("seconds", None)
        if seconds:
            run |= {"rate": 1 / seconds, "request_mean": seconds}
        return run


class SglangOneBatchReader(SummaryReader):
    """bench_one_batch, which was bench_latency, and bench_one_batch_server."""

    name = "sglang-one-batch"
    markers = (b"Prefill. latency: ", b"Decode.  ", b"output throughput: ", b"= Warmup ")
    detail_markers = (b"Benchmark ...", b"atch size: ")
    start = r"Prefill\. latency: "
    fields = (
        rf"Decode\. +median latency: +{number('itl_p50')} s",
        rf"Decode\. .{{1,40}} (?:median|avg) throughput: +{number('rate')} token/s",
        rf"(?<!state )output throughput: {number('rate')} tok(?:en)?/s",
        rf"Decode ?\d*\. +Batch size: {number('batch')},",
    )
    results: ClassVar = {"rate": OUTPUT_TOKENS}
    milliseconds_per_unit = 1000

    def read(self, line: str) -> None:
        if "= Warmup End" in line or ("Benchmark ..." in line and self.has_begun):
            self.has_begun = True
            self.runs[-1] = {}
        else:
            super().read(line)


class VllmOfflineReader(SummaryReader):
    """The speed in the bar of `LLM.generate` is the mean so far, so only a full bar has the figure."""

    name = "vllm-offline"
    may_serve_a_trainer = True
    markers = (b"Processed prompts: ",)
    results: ClassVar = {"rate": OUTPUT_TOKENS, "requests_per_second": "requests/s"}
    unfinished = RunFailure("incomplete", "vLLM stopped before it had processed all prompts")

    def __init__(self) -> None:
        super().__init__()
        self._first_worker: str | None = None

    def read(self, line: str) -> None:
        self._check_worker(line)
        bar = re.search(r"\| *(\d{1,9})/(\d{1,9}) \[(.*)\]", line)
        if not bar:
            return
        done, total, rest = bar.groups()
        if done != total:
            self.begin_run()
            return
        if self.runs[-1].get("requests", int(total)) != int(total):
            self.begin_run()
        tokens = re.search(rf"(?:output|Generation Speed): {number('rate')} toks/s", rest)
        prompts = re.search(rf" {number('rate')}(it/s|s/it)", rest)
        run = self.runs[-1]
        run["requests"] = int(total)
        if tokens and float(tokens["rate"]):
            run["rate"] = float(tokens["rate"])
        elif prompts and float(prompts["rate"]):
            printed = float(prompts["rate"])
            run["requests_per_second"] = printed if prompts[2] == "it/s" else 1 / printed
        self.has_begun = True

    def _check_worker(self, line: str) -> None:
        """Ray puts each worker's process id before its lines, and drops those that are alike."""
        worker = re.search(r"\(\w+ pid=(\d+)[^)]{0,40}\) Processed", line)
        if worker and not self._first_worker:
            self._first_worker = worker[1]
        if RAY_REPEATED in line or (worker and worker[1] != self._first_worker):
            self.failure = SEVERAL_WORKERS

    def series(self) -> Series:
        """A program that generates batch after batch has a reading for each one of its usual size."""
        finished = [run for run in self.runs if "rate" in run]
        sizes = Counter(run["requests"] for run in finished)
        for size, count in sizes.most_common(1):
            if count >= MIN_READINGS:
                rates = [run["rate"] for run in finished if run["requests"] == size]
                note = f"each reading is one batch of {size:,} prompts"
                return Series(rates, OUTPUT_TOKENS, facts={"batch": size}, notes=[note])
        return super().series()
