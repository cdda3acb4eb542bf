"""For each number on its standard input, prints the seconds that so many training steps took."""

import sys
import time

import torch

nn = torch.nn
model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 8)).cuda()
batch = torch.randn(32, 64, device="cuda")


def train(steps: int) -> float:
    start = time.perf_counter()
    for _ in range(steps):
        model.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights -= 0.01 * weights.grad
        loss.item()
    return time.perf_counter() - start


train(200)
for steps in sys.stdin:
    print(f"{train(int(steps)):.9f}", flush=True)
