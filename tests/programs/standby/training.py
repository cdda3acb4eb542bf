"""Trains until the link `order` says "end". Otherwise that link says what a step keeps."""

import contextlib
import os
import time

import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Linear(256, 256)).cuda()
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
outputs, hoard = [], []
while (order := os.readlink("order")) != "end":
    optimiser.zero_grad()
    output = model(torch.ones(1024, 256, device="cuda"))  # output
    output.sum().backward()
    optimiser.step()
    if order == "leak" and len(outputs) < 3500:
        outputs.append(output.detach())
    while order == "fill":
        hoard.append(torch.empty(100 << 20, dtype=torch.uint8, device="cuda"))
    if order == "probe":
        with contextlib.suppress(torch.OutOfMemoryError):
            torch.empty(1 << 40, device="cuda")
    time.sleep(0.01)
