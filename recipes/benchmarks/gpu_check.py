"""Times one kind of plain work on each GPU, and prints the rate of the slowest. It runs under torchrun."""

import json
import os
import socket
import statistics
import sys
import time
from collections.abc import Callable

import harness
import torch
import torch.distributed as dist

READINGS = 25
# A step, and how much of the test's unit it does.
Work = tuple[Callable[[], object], float]


def matmul(device: torch.device, dtype: torch.dtype) -> Work:
    size = harness.setting("MATRIX_SIZE", 8192, 256)
    # Zeros would draw less power, and so run at a higher clock than real work does.
    left, right, product = torch.randn(3, size, size, device=device, dtype=dtype)
    return lambda: torch.mm(left, right, out=product), 2 * size**3 / 1e12


def buffer_bytes() -> int:
    """By default it is far larger than any GPU's cache."""
    return harness.setting("MEGABYTES", 1024, 16) * 2**20


def buffer(device: torch.device) -> torch.Tensor:
    return torch.rand(buffer_bytes() // 4, device=device)


def memory(device: torch.device) -> Work:
    source, target = buffer(device), buffer(device)
    # A copy reads each byte and writes it.
    return lambda: target.copy_(source), 2 * source.nbytes / 1e9


def transfer(device: torch.device, to_gpu: bool) -> Work:
    on_gpu = buffer(device)
    on_host = torch.empty(on_gpu.shape, pin_memory=not harness.ON_CPU)
    source, target = on_gpu, on_host
    if to_gpu:
        source, target = on_host, on_gpu
    return lambda: target.copy_(source, non_blocking=True), source.nbytes / 1e9


def move_near_to(device: torch.device) -> None:
    """Pinned memory comes from the process's own socket, and that of another one is slower for the GPU."""
    gpu = torch.cuda.get_device_properties(device)
    try:
        address = f"{gpu.pci_domain_id:04x}:{gpu.pci_bus_id:02x}:{gpu.pci_device_id:02x}.0"
        with open(f"/sys/bus/pci/devices/{address}/local_cpus") as file:
            mask = int(file.read().replace(",", ""), 16)
        os.sched_setaffinity(0, [cpu for cpu in os.sched_getaffinity(0) if mask >> cpu & 1])
    except (AttributeError, OSError, ValueError):  # An older PyTorch, no /sys, or none of those CPUs is ours.
        print(f"{device} is not bound to its own CPUs, so its transfers may be slower.", flush=True)


def seconds_for(step: Callable[[], object], count: int) -> float:
    began = time.perf_counter()
    for _ in range(count):
        step()
    if not harness.ON_CPU:
        torch.cuda.synchronize()
    return time.perf_counter() - began


def measure(test: str, device: torch.device) -> None:
    facts = {"test": test, "unit": "GB/s", "scope": "per-gpu", "software": f"PyTorch {torch.__version__}"}
    precision, dtype = "fp32", torch.float32
    if harness.ON_CPU:
        facts["device"] = "cpu"
    else:
        facts |= {"device": "gpu", "gpu": torch.cuda.get_device_name(device), "gpus": dist.get_world_size()}
        precision, dtype = "bf16", torch.bfloat16
        if torch.cuda.get_device_capability(device) < (8, 0):
            precision, dtype = "fp16", torch.float16
    if test == "matmul":
        facts |= {"unit": "TFLOP/s", "flops": 1e12, "precision": precision}
        step, amount = matmul(device, dtype)
    elif test == "memory":
        facts["buffer_bytes"] = buffer_bytes()
        step, amount = memory(device)
    else:
        facts["buffer_bytes"] = buffer_bytes()
        if not harness.ON_CPU:
            move_near_to(device)
        step, amount = transfer(device, to_gpu=test == "to-gpu")
    say("ngcflow-bench: " + json.dumps(facts))

    seconds_for(step, 3)  # The first steps load the kernels.
    seconds_a_reading = harness.setting("TEST_SECONDS", 8, 1) / READINGS
    own_count = max(round(seconds_a_reading * 3 / seconds_for(step, 3)), 1)
    # The GPUs start together and do the same work, so those that share a link compete in every reading.
    count = statistics.median_high(from_each_rank(own_count))
    rates = []
    for number in range(1, READINGS + 1):
        rates.append(amount * count / seconds_for(step, count))
        # A mean would hide one slow GPU among eight.
        say("ngcflow-bench: " + json.dumps({"step": number, "rate": min(from_each_rank(rates[-1]))}))
    where = f"{socket.gethostname()} {device}"
    for line in from_each_rank(f"{test} on {where}: {statistics.median(rates):.4g} {facts['unit']}"):
        say(line)


def from_each_rank(value: object) -> list:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


tests = ["matmul", "memory", "to-gpu", "from-gpu"]
chosen = os.environ.get("TEST")
if chosen and chosen not in tests:
    sys.exit(f"TEST is {chosen}, and must be one of {', '.join(tests)}.")
own_device = harness.start()
for name in [chosen] if chosen else tests:
    measure(name, own_device)
dist.destroy_process_group()
