# Benchmark: a quick check of each GPU's speed
# All the job's GPUs work at once. The figure is that of the slowest, and the log has each one's.
# Parameters, for env or --sweep: TEST, TEST_SECONDS, MATRIX_SIZE, MEGABYTES. With --gpus 0 it runs on the CPU.
# A test lasts 8 seconds. To find a GPU that slows down once it is hot, set TEST_SECONDS to 300.
version: 1
name: gpu-check
image: nvcr.io/nvidia/pytorch:25.06-py3
gpus: 1
time: 10m
bench:
  format: ngcflow
  gpu_interval: 1
  sweep:
    TEST: [matmul, memory, to-gpu, from-gpu]
command: |
  cd "$(mktemp -d)" || exit
  cat >harness.py <<'PYTHON'
  {{benchmarks/harness.py}}
  PYTHON
  cat >check.py <<'PYTHON'
  {{benchmarks/gpu_check.py}}
  PYTHON
  exec torchrun check.py
