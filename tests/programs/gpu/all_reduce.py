"""Usage: all_reduce.py STEPS [wait]. Reduces a tensor in a one-rank NCCL group."""

import sys

import torch

group = torch.distributed
group.init_process_group("nccl", store=group.HashStore(), rank=0, world_size=1)
values = torch.ones(1024, device="cuda")
for _ in range(int(sys.argv[1])):
    group.all_reduce(values)
    if "wait" in sys.argv:
        torch.cuda.synchronize()
group.destroy_process_group()
