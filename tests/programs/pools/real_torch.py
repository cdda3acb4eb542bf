"""Runs the real PyTorch's pinned and private pools, over the stand-ins of idle_gpu.py.

Usage: real_torch.py JOB bad|good. It prints the job's figure, as PyTorch counts it.
"""

import contextlib
import ctypes
import functools
import sys
import threading

import torch

MIB = 1 << 20
is_bad, kept = sys.argv[2] == "bad", []


def pinned_in_use():
    return torch.cuda.host_memory_stats()["active_bytes.current"]


def pinned():
    for _ in range(100):
        batch = torch.ones(MIB // 4).pin_memory()  # pinned
        batch.cuda()
        if is_bad:
            kept.append(batch)
    return pinned_in_use()


def rounding():
    for _ in range(12):
        kept.append(torch.empty((9 if is_bad else 16) * MIB, dtype=torch.uint8, pin_memory=True))
    for weights in kept * 20:
        weights.cuda()
    return pinned_in_use()


def training():
    """A loader's thread pins batches all through the backward passes."""
    layers = [torch.nn.LayerNorm(MIB // 64) for _ in range(8)]
    model, data = torch.nn.Sequential(*layers).cuda(), torch.zeros(1, MIB // 64).expand(1600, -1)
    for batch in torch.utils.data.DataLoader(data, 16, num_workers=1, pin_memory=True):
        output = model(batch.cuda(non_blocking=True))
        output.sum().backward()
        model.zero_grad()
        kept.append(output.detach() if is_bad else output[0, 0].item())


@torch.no_grad()
def layers():
    """Its equal layers are moved in one line. The leak is a loop in one line too."""
    model = torch.nn.Sequential(*[torch.nn.LayerNorm(4096) for _ in range(60)]).cuda()
    batch, whole = torch.ones(64, 4096, device="cuda"), model[:1] if is_bad else model
    kept.extend(whole(batch) for _ in range(100 if is_bad else 1))


def one_pass():
    """Its only work is a pass that keeps all activations. The leak is a loop of them, in one line."""
    layers = [
        torch.nn.LayerNorm(4096, elementwise_affine=False) for _ in range(8 if is_bad else 200)
    ]
    model = torch.nn.Sequential(*layers)
    batch = torch.ones(64, 4096, device="cuda", requires_grad=True)
    kept.extend(model(batch) for _ in range(100 if is_bad else 1))


def threads():
    """No thread has any other line that allocates."""

    def work():
        for _ in range(50):
            kept.append(torch.ones(MIB // 4, device="cuda"))
            if not is_bad:
                kept.pop()

    workers = [threading.Thread(target=work) for _ in range(12)]
    for action in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            action(worker)


def concatenated():
    rows = torch.empty(0, 1024, device="cuda")
    for _ in range(200):
        batch = torch.ones(8, 1024, device="cuda")
        rows = torch.cat([rows if is_bad else rows[-64:], batch])  # concatenated


def tuned():
    """A kernel is tried out in 12 variants for each size, which takes most of the run's GPU calls."""
    driver, module = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()

    @functools.cache
    def tune(size):
        for variant in range(12):
            driver.cuModuleLoadData(ctypes.byref(module), f"{size} {variant}".ljust(300).encode())
            for _ in range(300):
                torch.cuda.synchronize()

    for step in range(100):
        # The second operation of this line already has the loop's site in the first step.
        values = torch.ones(MIB // 4, device="cuda").abs()
        tune(step // 4 if is_bad else 0)
        del values


def captures():
    values = torch.zeros(4 * MIB, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(30):
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            result = values + 1
            with contextlib.suppress(RuntimeError):
                if is_bad:
                    torch.cuda.current_stream().synchronize()
            with contextlib.suppress(RuntimeError):
                graph.capture_end()
            del graph, result
            torch.cuda.empty_cache()
    segments = torch.cuda.memory_snapshot()
    return sum(it["total_size"] for it in segments if it["segment_pool_id"] != (0, 0))


print(globals()[sys.argv[1]]())
