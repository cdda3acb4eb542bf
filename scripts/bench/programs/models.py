"""Usage: models.py mlp|resnet|generate|cupy|jax

For each number on its standard input, prints the seconds that so many steps took.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

Step = Callable[[], object]


def mlp() -> Step:
    import torch

    nn = torch.nn
    model = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 8)).cuda()
    batch = torch.randn(32, 64, device="cuda")

    def step() -> object:
        model.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        with torch.no_grad():
            for weights in model.parameters():
                weights -= 0.01 * weights.grad
        return loss.item()

    return step


def resnet() -> Step:
    import torch
    import transformers

    model = transformers.ResNetModel(transformers.ResNetConfig()).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    batch = torch.randn(32, 3, 224, 224, device="cuda")

    def step() -> object:
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(batch).pooler_output.square().mean()
        loss.backward()
        optimiser.step()
        return loss.item()

    return step


def generate() -> Step:
    import torch
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config()).cuda().eval()
    prompt = torch.ones(1, 16, dtype=torch.long, device="cuda")
    options = {"attention_mask": prompt, "min_new_tokens": 8, "max_new_tokens": 8}
    return lambda: model.generate(prompt, pad_token_id=0, **options)


def cupy() -> Step:
    import cupy

    weights, batch = cupy.ones((64, 256), "f"), cupy.ones((32, 64), "f")
    return lambda: float((cupy.maximum(batch @ weights, 0) ** 2).mean())


def jax() -> Step:
    import jax

    def loss(weights: Any, batch: Any) -> Any:
        return (jax.nn.relu(batch @ weights) ** 2).mean()

    weights, batch = jax.numpy.ones((64, 256)), jax.numpy.ones((32, 64))
    gradient = jax.jit(jax.grad(loss))
    return lambda: (weights - 0.01 * gradient(weights, batch)).block_until_ready()


step: Step = globals()[sys.argv[1]]()
for steps in sys.stdin:
    start = time.perf_counter()
    for _ in range(int(steps)):
        step()
    print(f"{time.perf_counter() - start:.9f}", flush=True)
