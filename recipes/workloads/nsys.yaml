# An Nsight Systems profile of a training script
version: 1
name: profile
image: nvcr.io/nvidia/pytorch:25.06-py3
code: .
output: runs/{name}-{id}  # report.nsys-rep appears here, beside the log
gpus: 1
time: 30m
# CPU sampling is off, as it needs perf events, which containers seldom get.
command: >-
  nsys profile --trace=cuda,nvtx,osrt --sample=none --cpuctxsw=none
  --output=/output/report --force-overwrite=true python train.py
