"""Trains a small model in one way, and prints a hash of its weights.

Usage: training.py DEVICE JOB
"""

import hashlib
import sys

import torch
import torch.utils.checkpoint

device, job = sys.argv[1:]
torch.manual_seed(1)
layers = [it for _ in range(3) for it in (torch.nn.Linear(256, 256), torch.nn.Tanh())]
model = forward = torch.nn.Sequential(*layers).to(device)
data = torch.randn(64, 32, 256)
batches = torch.utils.data.DataLoader(data, None, num_workers=2 * (job == "loaded"))
if job == "compiled":
    forward = torch.compile(model)
elif job == "graphed":
    forward = torch.cuda.make_graphed_callables(model, (data[0].to(device),))
elif job == "checkpointed":

    def forward(batch):
        return torch.utils.checkpoint.checkpoint(model, batch, use_reentrant=False)
elif job == "parallel":
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    forward = torch.nn.parallel.DistributedDataParallel(model)

optimiser, losses = torch.optim.AdamW(model.parameters()), []
for _ in range(10):
    for batch in batches:
        losses.append(forward(batch.to(device)).square().mean())
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
weights = torch.nn.utils.parameters_to_vector(model.parameters())
print(hashlib.sha256(weights.detach().cpu().numpy()).hexdigest())
