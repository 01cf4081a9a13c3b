# PyTorch on several nodes, with torchrun
version: 1
name: train
image: nvcr.io/nvidia/pytorch:25.06-py3
code: .
nodes: 2
gpus: 8                     # per node
time: 4h
command: torchrun train.py  # each node is told its rank and where node 0 is
env:
  NCCL_DEBUG: WARN
