"""Pipelines for training and simulation. Usage: pipelines.py JOB healthy|leak STEPS

Each one's leak keeps 1 MiB on each step.
"""

import io
import queue
import random
import threading
from typing import Any

import numpy
from twins import JOB, keep_if_leaking, steps


def torch_and_layers(depth: int = 3) -> tuple[Any, Any]:
    import torch

    torch.set_num_threads(1)
    blocks = [
        torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.LayerNorm(512), torch.nn.SiLU())
        for _ in range(depth)
    ]
    return torch, torch.nn.Sequential(*blocks).cuda()


def accumulation() -> None:
    """Four batches to a step, with recomputation, clipping, a schedule and saved checkpoints."""
    torch, model = torch_and_layers(6)
    from torch.utils.checkpoint import checkpoint_sequential

    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps())
    for step in range(1, steps() + 1):
        for _ in range(4):
            batch = torch.randn(512, 512, device="cuda")
            checkpoint_sequential(model, 3, batch, use_reentrant=False).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        keep_if_leaking(model[0][0].weight.grad.clone())
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step % 20 == 0:
            torch.save([model.state_dict(), optimiser.state_dict()], io.BytesIO())


def graphed() -> None:
    torch, model = torch_and_layers()
    model = torch.cuda.make_graphed_callables(model, (torch.randn(512, 512, device="cuda"),))
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(steps()):
        output = model(torch.randn(512, 512, device="cuda"))
        output.mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        keep_if_leaking(output.detach().clone())


def adversarial() -> None:
    """Two networks take turns, and the critic's loss has a gradient of its own in it."""
    (torch, artist), (_, critic) = torch_and_layers(), torch_and_layers()
    optimisers = [torch.optim.Adam(part.parameters()) for part in (critic, artist)]
    for _ in range(steps()):
        fake = artist(torch.randn(512, 512, device="cuda"))
        real = torch.randn(512, 512, device="cuda", requires_grad=True)
        (slope,) = torch.autograd.grad(critic(real).sum(), real, create_graph=True)
        (critic(fake.detach()).mean() + slope.norm()).backward()
        optimisers[0].step()
        (-critic(fake).mean()).backward()
        optimisers[1].step()
        for optimiser in optimisers:
            optimiser.zero_grad()
        keep_if_leaking(fake.detach())


def chat() -> None:
    """Sampled answers of changing length, each with a cache of keys and values."""
    import torch
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    model = transformers.LlamaForCausalLM(config).cuda().eval()
    for _ in range(steps()):
        prompt = torch.randint(3, 1000, (1, 8 * random.randint(1, 12)), device="cuda")
        answer = model.generate(prompt, max_new_tokens=random.randint(2, 6), do_sample=True)
        keep_if_leaking(torch.full((512, 512), float(answer[0, -1]), device="cuda"))


def recurrent() -> None:
    """Truncated back-propagation through sequences of changing length."""
    import torch

    model, state = torch.nn.LSTM(64, 512, num_layers=2).cuda(), None
    optimiser = torch.optim.RMSprop(model.parameters())
    for _ in range(steps()):
        sequence = torch.randn(random.randint(4, 24), 256, 64, device="cuda")
        output, state = model(sequence, state)
        output.square().mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        state = tuple(part.detach() for part in state)
        keep_if_leaking(state[0].clone())


def prefetching() -> None:
    """A thread uploads on a stream of its own, up to 24 batches ahead."""
    torch, model = torch_and_layers()
    ahead: queue.Queue[Any] = queue.Queue(24)

    def upload() -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(steps()):
                batch = torch.ones(512, 512, pin_memory=True).cuda(non_blocking=True)
                ahead.put((batch, torch.cuda.current_stream().record_event()))

    threading.Thread(target=upload).start()
    for _ in range(steps()):
        batch, uploaded = ahead.get()
        uploaded.wait()
        batch.record_stream(torch.cuda.current_stream())
        model(batch).mean().backward()
        model(batch).mean().item()
        keep_if_leaking(batch)


def conjugate_gradients() -> None:
    import cupy
    import cupyx.scipy.sparse
    import cupyx.scipy.sparse.linalg

    size = 1 << 17
    matrix = cupyx.scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], (size, size), format="csr")
    for _ in range(steps()):
        solution, _ = cupyx.scipy.sparse.linalg.cg(matrix, cupy.random.rand(size), maxiter=4)
        keep_if_leaking(solution)


def jax_with_checkpoints() -> None:
    import jax

    def loss(weights: Any, batch: Any) -> Any:
        for layer in weights:
            batch = jax.numpy.tanh(batch @ layer)
        return batch.var()

    def descend(weights: Any, batch: Any) -> Any:
        return jax.tree.map(lambda w, g: w - g, weights, jax.grad(loss)(weights, batch))

    update, weights = jax.jit(descend), [jax.numpy.eye(512) for _ in range(4)]
    for step in range(steps()):
        weights = update(weights, numpy.random.rand(64, 512).astype("f4"))
        keep_if_leaking(weights[0])
        if step % 25 == 0:
            globals()["saved"] = jax.device_get(weights)


def numba_streams() -> None:
    # numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
    setattr(numpy, "row_stack", numpy.vstack)  # noqa: B010
    from numba import cuda

    def double(values: Any) -> None:
        values[cuda.grid(1)] *= 2

    kernel = cuda.jit(double)
    lanes = [(cuda.stream(), cuda.pinned_array(1 << 18, "f4")) for _ in range(3)]
    for step in range(steps()):
        stream, host = lanes[step % 3]
        stream.synchronize()
        values = cuda.to_device(host, stream)
        kernel[1024, 256, stream](values)
        values.copy_to_host(host, stream)
        keep_if_leaking(values)
    cuda.synchronize()


if __name__ == "__main__":
    random.seed(0)
    globals()[JOB]()
