image: nvcr.io/nvidia/pytorch:25.06-py3
code: train
gpus: 8
command: torchrun train.py
