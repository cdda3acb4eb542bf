"""Usage: torch_server.py leak|healthy. A busy endpoint, and a rare one that may keep 1 MiB."""

import random
import sys

import torch

model = torch.nn.Linear(512, 512).cuda()
batch, kept = torch.ones(512, 512, device="cuda"), []
requests = ["/feed"] * 2000 + ["/explain"] * 60
random.Random(1).shuffle(requests)

with torch.no_grad():
    model(batch)
    for path in requests:
        with torch.cuda.nvtx.range(path):
            answer = model(batch)
            if path == "/explain" and sys.argv[1] == "leak":
                kept.append(answer)
            del answer
torch.cuda.synchronize()
