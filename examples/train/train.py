"""Sums a number over every GPU of the job, which shows that they all found each other."""

import os

import torch
import torch.distributed as dist

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
total = torch.ones(1, device="cuda")
dist.all_reduce(total)
print(f"rank {dist.get_rank()} counts {total.item():.0f} GPUs")
dist.destroy_process_group()
