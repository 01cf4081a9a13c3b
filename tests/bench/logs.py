"""Made-up logs, in each program's form."""

import io
import json

import ngcflow

RATES = [20.0, 400.0, 1000.0, 1004.0, 996.0, 1002.0, 500.0, 998.0, 1000.0, 1001.0, 999.0, 800.0]


def _dlll(step, data):
    return "DLLL " + json.dumps({"timestamp": "1.5", "type": "LOG", "step": step, "data": data})


def mllog(key, value=None, time=1000, **about):
    return ":::MLLOG " + json.dumps({"time_ms": time, "key": key, "value": value, "metadata": about})


# Each gives the line for a step and a rate, and the unit and scope in which that rate is read back.
LINES = {
    "ngc-tf1-cnn": (lambda n, r: f"{n:6} {n:5.1f} {r:7.1f}  1.234  2.345 0.12345", "images/s", "global"),
    "ngc-tf2-cnn": (lambda n, r: f"global_step: {n} images_per_sec: {r:.1f}", "images/s", "global"),
    "horovod-synthetic": (lambda n, r: f"Iter #{n}: {r:.1f} img/sec per GPU", "images/s/GPU", "per-gpu"),
    "dllogger-stdout": (
        lambda n, r: (
            f"DLL 2024-05-06 07:08:09.123456 - Epoch: 0 Iteration: {n}  train.loss : 5.5 None "
            f"train.compute_ips : {r * 2:.2f} images/s train.total_ips : {r:.2f} images/s"
        ),
        "images/s",
        "global",
    ),
    "dllogger-json": (
        lambda n, r: _dlll([0, n], {"val.total_ips": 7, "train.total_ips": r}),
        "images/s",
        "global",
    ),
    "mllog": (lambda n, r: mllog("tracked_stats", {"throughput": r}, step=n), "samples/s", "global"),
    "megatron": (
        lambda n, r: (
            f" [2025-05-06 07:08:09] iteration {n:8}/     500 | consumed samples: {n * 512:10} | elapsed "
            f"time per iteration (ms): {512e3 / r:.1f} | throughput per GPU (TFLOP/s/GPU): {r / 4:.1f} "
            f"| global "
            "batch size:   512 | lm loss: 5.5E+00 | loss scale: 1.0 | number of nan iterations:   0 |"
        ),
        "samples/s",
        "global",
    ),
    "nemo": (
        lambda n, r: (
            f"Training epoch 0, iteration {n}/500 | global_batch_size: 512 | global_step: {n} | "
            f"reduced_train_loss: 5.5 | train_step_timing in s: {512 / r:.4g}"
        ),
        "samples/s",
        "global",
    ),
    "torchtitan": (
        lambda n, r: (
            f"[titan] 2025-05-06 07:08:09,123 - root - INFO - \x1b[31mstep: {n:2}  \x1b[32mloss:  5.5000  "
            f"\x1b[33mmemory: 30.00GiB(40.00%)  \x1b[34mtps: {r:,.0f}"
            f"  \x1b[36mtflops: {r / 4:.2f}  mfu: N/A\x1b[39m"
        ),
        "tokens/s/GPU",
        "per-gpu",
    ),
    "nemo-automodel": (
        lambda n, r: (
            f"2026-05-06 07:08:09 | INFO | root | step {n} | epoch 0 | loss 0.5000 | grad_norm 1.5000 | "
            f"lr 1.00e-05 | mem 24.00 GiB | tps {r:.2f}({r / 8:.2f}/gpu) | num_label_tokens 2000"
        ),
        "tokens/s",
        "global",
    ),
    "maxtext": (
        lambda n, r: (
            f"completed step: {n}, seconds: 1.500, TFLOP/s/device: {r / 4:.3f}, Tokens/s/device: {r:.3f}, "
            "total_weights: 4096, loss: 5.500"
        ),
        "tokens/s/GPU",
        "per-gpu",
    ),
    "timm": (
        lambda n, r: (
            f"Train: 0 [{n:4}/900 ( 1%)]  Loss: 5.50 (5.60)  Time: 0.250s, {r:7.2f}/s  (0.300s,  123.45/s)"
        ),
        "images/s",
        "global",
    ),
    "ngcflow": (lambda n, r: "ngcflow-bench: " + json.dumps({"step": n, "rate": r}), "samples/s", "global"),
}


def log_of(format="ngc-tf2-cnn", rates=RATES):
    return "".join(LINES[format][0](10 * at, rate) + "\n" for at, rate in enumerate(rates, 1))


def measured(text, **settings):
    return ngcflow.measure_log(io.BytesIO(text.encode() if isinstance(text, str) else text), **settings)


def sample(
    time, use=97, memory=60000, gpu=0, node=0, throttle="0x0000000000000004", name="NVIDIA H100 80GB HBM3"
):
    cells = [
        time,
        node,
        f"n{node}",
        gpu,
        name,
        "570.86.15",
        use,
        memory,
        81559,
        640.5,
        700.0,
        66,
        1905,
        throttle,
    ]
    return "ngcflow-gpu: " + ", ".join(map(str, cells)) + "\n"


def nccl_table(rates, wrong="0", header=True):
    lines = [
        "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong"
    ] * header
    for at, rate in enumerate(rates):
        cells = f"12.50  {rate / 2:.2f}  {rate:.2f}  {wrong}"
        lines.append(f"  {1 << (20 + at)}  {1 << (18 + at)}     float     sum      -1  {cells}  {cells}")
    return "\n".join([*lines, "# Avg bus bandwidth    : 12.3", ""])


def result_of(*rates, settings=None, facts=None, **fields):
    """With one point, and a run for each rate."""
    return ngcflow.BenchResult("test", (point_of(*rates, settings=settings, facts=facts, **fields),))


def point_of(*rates, settings=None, facts=None, unit="images/s", scope="global", spread=0.002, **fields):
    given = {"unit": unit, "scope": scope, "spread": spread, "facts": facts or {}}
    runs = (ngcflow.BenchRun(measurement=ngcflow.Measurement("ok", steady=rate, **given)) for rate in rates)
    return ngcflow.BenchPoint(settings or {}, runs=tuple(runs), **fields)
