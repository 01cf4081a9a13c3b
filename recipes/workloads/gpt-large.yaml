# Benchmark: gpt with 1.3 billion weights, for 80 GB
# It has the parameters of gpt. For 40 GB, set BATCH_SIZE to 2; for 140 GB or more, to 16.
version: 1
name: gpt-large
image: nvcr.io/nvidia/pytorch:25.06-py3
gpus: 1
time: 20m
env: {LAYERS: 24, WIDTH: 2048, SEQUENCE: 2048, BATCH_SIZE: 8, STEPS: 150, LOG_EVERY: 5}
bench:
  format: ngcflow
  gpu_interval: 2
command: |
  [[ $NGCFLOW_GPUS != 0 ]] || { echo "This size is too large for a CPU. Use the recipe gpt." >&2; exit 1; }
  cd "$(mktemp -d)" || exit
  cat >harness.py <<'PYTHON'
  {{benchmarks/harness.py}}
  PYTHON
  cat >train.py <<'PYTHON'
  {{benchmarks/gpt.py}}
  PYTHON
  exec torchrun train.py
