"""A job for torchrun, over the stand-ins of idle_gpu.py. Rank 1 keeps a tensor of each step."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
kept = []
for _ in range(100):
    output = torch.empty(1 << 20, dtype=torch.uint8, device="cuda")  # output
    count = torch.ones(1)
    dist.all_reduce(count)
    assert count.item() == dist.get_world_size()
    if dist.get_rank() == 1:
        kept.append(output)
dist.destroy_process_group()
