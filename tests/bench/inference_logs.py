"""Made-up logs of model servers and their benchmarks."""


def table(rows):
    return "".join(f"{label + ':':<40} {value:<10}\n" for label, value in rows.items() if value is not None)


def bar(total, done=None, label="", end=""):
    return "".join(
        f"\r{label}{step * 100 // total:3}%|###| {step}/{total} [00:{step // 2:02}<00:10,  2.00it/s{end}]"
        for step in range(0, (done or total) + 1, 4)
    )


def serve_start(concurrency=8):
    return f"Traffic request rate: inf\nMaximum request concurrency: {concurrency}\n"


def serve_run(rate=512.0, concurrency=8, succeeded=64, failed=None, p99=900.0):
    rows = {
        "Successful requests": succeeded,
        "Failed requests": failed,
        "Benchmark duration (s)": "32.00",
        "Total input tokens": 1024 * succeeded,
        "Total generated tokens": 256 * succeeded,
        "Request throughput (req/s)": "2.00",
        "Output token throughput (tok/s)": f"{rate:.2f}",
        "Peak output token throughput (tok/s)": "700.00",
        "Total Token throughput (tok/s)": "2560.00",
        "Median TTFT (ms)": "40.00",
        "Mean TPOT (ms)": "15.00",
        "Mean ITL (ms)": "45.00",
        "P99 E2EL (ms)": f"{p99:.2f}",
    }
    title = "\n============ Serving Benchmark Result ============\n"
    return serve_start(concurrency) + bar(64) + title + table(rows)


def sglang_run(title="Serving", retokenized=6300):
    rows = {
        "Backend": "sglang",
        "Max request concurrency": "not set",
        "Successful requests": 50,
        "Total generated tokens": 6400,
        "Total generated tokens (retokenized)": retokenized,
        "Request throughput (req/s)": "5.00",
        "Input token throughput (tok/s)": "5120.00",
        "Output token throughput (tok/s)": "640.00",
        "Concurrency": "47.50",
        "Median E2E Latency (ms)": "9500.00",
    }
    return f"====== {title} Benchmark Result =======\n{table(rows)}"


def vllm_line(rate, running=8, engine=0):
    return (
        f"(APIServer pid=1) INFO 05-06 07:08:09 [loggers.py:100] Engine {engine:03}: Avg prompt throughput: "
        f"90.0 tokens/s, Avg generation throughput: {rate:.1f} tokens/s, Running: {running} reqs\n"
    )


def sglang_line(rate, running=8, rank="TP0"):
    return (
        f"[2026-05-06 07:08:09 {rank}] Decode batch, #running-req: {running}, #token: 900, "
        f"cuda graph: True, gen throughput (token/s): {rate:.2f}, #queue-req: 0\n"
    )


def perf_level(concurrency, rate):
    return (
        f"Request concurrency: {concurrency}\n"
        "  Pass [1] throughput: 5 infer/sec. Avg latency: 99 usec (std 1 usec).\n"
        f"  Client:\n    Request count: 9000\n    Throughput: {rate} infer/sec\n"
        "    Response Throughput: 7777 infer/sec\n    Avg latency: 5000 usec (standard deviation 9 usec)\n"
        "    p50 latency: 4900 usec\n    p99 latency: 8000 usec\n"
        "  Server:\n    Avg request latency: 10 usec\n"
    )


def perf_table(rates, heading="Average"):
    rows = [
        f"Concurrency: {at}, throughput: {rate} infer/sec, latency 5000 usec\n" for at, rate in rates.items()
    ]
    return f"Inferences/Second vs. Client {heading} Batch Latency\n{''.join(rows)}"


def trtexec(*lines, end="PASSED"):
    command = "TensorRT.trtexec [TensorRT v101000] # trtexec --onnx=m.onnx\n"
    body = "".join(f"[05/06/2026-07:08:09] [I] {line}\n" for line in lines)
    return f"&&&& RUNNING {command}{body}&&&& {end} {command}"


TRTEXEC = trtexec(
    "Selected Device: NVIDIA L4",
    "Starting inference",
    "Throughput: 250.5 qps",
    "Latency: min = 3 ms, max = 9 ms, mean = 4.1 ms, median = 4 ms, percentile(99%) = 6 ms",
    "H2D Latency: min = 0.1 ms, max = 0.1 ms, mean = 0.1 ms, median = 0.1 ms, percentile(99%) = 0.1 ms",
)
TRTEXEC_7 = trtexec(
    "mean: 5.5 ms (end to end 9 ms)",
    "throughput: 0 qps",
    "walltime: 4 s",
    "mean: 5 ms",
    "total compute time: 3 s",
)
TRTLLM = """\
= PYTORCH BACKEND
Model:\t\t\tacme/small
= REQUEST DETAILS
Number of requests:             300
Average Output Length (tokens): 128.0000
TP Size:                2
PP Size:                2
Total Output Throughput (tokens/sec):             1280.0000
Total Token Throughput (tokens/sec):              2560.0000
Per GPU Output Throughput (tps/gpu):              320.0000
Average time-to-first-token [TTFT] (ms):          35.0000
[Latency] P99    : 700.0000
"""
ONE_BATCH = """\
Prefill. latency: 0.10000 s, throughput:  9000.00 token/s
Decode.  median latency: 0.02000 s, median throughput:    {}.00 token/s
Total. latency:  0.400 s, throughput:   2600.00 token/s
"""
OFFLINE_SPEED = ", est. speed input: 900.00 toks/s, output: 450.00 toks/s"
TOKENS = "output tokens/s"
# Each has its format, its log, and the figure, unit and latency that this gives.
SUMMARIES = [
    ("vllm-bench-serve", serve_run(), 512, TOKENS, {"ttft_p50": 40, "itl_mean": 15, "request_p99": 900}),
    (
        "vllm-bench-serve",
        table({"Successful requests": 9, "Total input tokens": 90, "Request throughput (req/s)": "3.00"}),
        3,
        "requests/s",
        {},
    ),
    ("sglang-bench", sglang_run(), 640, TOKENS, {"request_p50": 9500}),
    ("sglang-bench", sglang_run("Offline Throughput"), 640, TOKENS, {"request_p50": 9500}),
    (
        "sglang-bench",
        sglang_run() + "=== Steady-State Result ===\n" + table({"Output token throughput (tok/s)": "700.00"}),
        640,
        TOKENS,
        {"request_p50": 9500},
    ),
    (
        "vllm-bench-throughput",
        bar(64, label="Processed prompts: ", end=OFFLINE_SPEED)
        + "\nThroughput: 2.00 requests/s, 1300.00 total tokens/s, 440.00 output tokens/s\n",
        440,
        TOKENS,
        {},
    ),
    ("vllm-bench-throughput", "Throughput: 2.00 requests/s, 1300.00 tokens/s\n", 1300, "total tokens/s", {}),
    ("vllm-offline", bar(64, label="Processed prompts: ", end=OFFLINE_SPEED), 450, TOKENS, {}),
    ("vllm-offline", bar(64, label="Processed prompts: "), 2, "requests/s", {}),
    (
        "vllm-bench-latency",
        bar(32, label="Bench iterations: ")
        + "\nAvg latency: 0.5 seconds\n99% percentile latency: 0.6 seconds\n",
        2,
        "batches/s",
        {"request_mean": 500, "request_p99": 600},
    ),
    (
        "sglang-one-batch",
        f"Warmup ...\n{ONE_BATCH.format(60)}Benchmark ...\n{ONE_BATCH.format(50)}",
        50,
        TOKENS,
        {"itl_p50": 20},
    ),
    ("sglang-one-batch", "input throughput: 9.00 tok/s\noutput throughput: 75.00 tok/s\n", 75, TOKENS, {}),
    ("trtllm-bench", TRTLLM, 1280, TOKENS, {"ttft_mean": 35, "request_p99": 700}),
    ("trtllm-bench", "Token Throughput (tokens/sec):\t900.0000\n", 900, TOKENS, {}),
    (
        "trtllm-bench",
        "Total Token Throughput (tokens/sec):\t  32.0000\n"
        "Generation Token Throughput (tokens/sec): 33.0000\n",
        32,
        TOKENS,
        {},
    ),
    (
        "trtllm-benchmark",
        "[BENCHMARK] num_samples 9\n[BENCHMARK] token_throughput(token/sec) 57.50\n"
        "[BENCHMARK] p99_sequence_latency(ms) 2200.00\n",
        57.5,
        TOKENS,
        {"request_p99": 2200},
    ),
    (
        "trtllm-benchmark",
        "[BENCHMARK] model_name m batch_size 8 tokens_per_sec 43.50 x 1\n",
        43.5,
        TOKENS,
        {},
    ),
    ("perf-analyzer", perf_table({4: 800}), 800, "infer/s", {"request_mean": 5}),
    ("perf-analyzer", perf_table({4: 800}, "p95"), 800, "infer/s", {}),
    (
        "perf-analyzer",
        perf_level(4, 800) + perf_table({4: 800}),
        800,
        "infer/s",
        {"request_mean": 5, "request_p50": 4.9, "request_p99": 8},
    ),
    ("trtexec", TRTEXEC, 250.5, "queries/s", {"request_mean": 4.1, "request_p50": 4, "request_p99": 6}),
    ("trtexec", TRTEXEC_7, 150, "queries/s", {"request_mean": 5.5}),
    (
        "polygraphy",
        "[I] trt-runner-N0  | Completed 100 iteration(s) in 400 ms | Average inference time: 4 ms.\n"
        "[I] onnxrt-runner-N0 | Completed 100 iteration(s) in 900 ms | Average inference time: 9 ms.\n",
        250,
        "queries/s",
        {"request_mean": 4},
    ),
    (
        "tensorrt-diffusion",
        bar(32) + "\n| Pipeline | 1333.33 ms |\nThroughput: 0.75000 image/s\n",
        0.75,
        "images/s",
        {},
    ),
]
