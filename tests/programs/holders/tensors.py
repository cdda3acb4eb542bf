"""Keeps a framework's arrays in one way. It runs on a GPU, or over the stand-ins of idle_gpu.py.

Usage: tensors.py CASE
"""

import asyncio
import ctypes
import functools
import queue
import sys
import threading

STEPS = 100


def network():
    import torch

    model = torch.nn.Sequential(torch.nn.LayerNorm(4096), torch.nn.Tanh()).cuda()
    return model, torch.ones(64, 4096, device="cuda")


def hook():
    (model, batch), seen = network(), {}

    def keep(_, __, output):
        seen[len(seen)] = output.detach().bfloat16()  # hook

    model[0].register_forward_hook(keep)
    for _ in range(STEPS):
        model(batch).sum().backward()


def workspace():
    """cuBLAS takes a large workspace at the same line, once."""
    import torch

    model, outputs = torch.nn.Linear(256, 256, bias=False, device="cuda"), []
    for _ in range(STEPS):
        batch = torch.ones(64, 256, device="cuda")
        outputs.append(model(batch).detach())  # workspace


def view():
    (model, batch), corners = network(), []
    for _ in range(STEPS):
        corners.append(model(batch).detach()[:2, :2])  # view


def numbers():
    (model, batch), losses = network(), []
    for _ in range(STEPS):
        losses.append(model(batch).sum().detach())  # numbers


def graph():
    (model, batch), total = network(), 0
    for _ in range(STEPS):
        total += model(batch).sum()  # graph


def cache():
    trainable = functools.lru_cache(lambda model: list(model.parameters()))
    for _ in range(STEPS):
        model, batch = network()
        trainable(model)
        model(batch).sum().backward()


def native():
    import torch

    model, batch = network()
    for _ in range(STEPS):
        capsule = torch.utils.dlpack.to_dlpack(model(batch).detach())
        ctypes.pythonapi.PyCapsule_SetDestructor(ctypes.py_object(capsule), None)


def beside_a_graph():
    """With so many arenas, the unwritten half of an edge's number often makes it a pointer to one."""
    import torch

    most_arenas, stop = -8, threading.Event()
    ctypes.CDLL(None).mallopt(most_arenas, 128)

    def idle():
        blocks = [bytes(600 + 8 * size) for size in range(300)][::2]
        stop.wait()
        return blocks

    for _ in range(100):
        threading.Thread(target=idle).start()
    layers = [torch.nn.Linear(64, 64, device="cuda") for _ in range(10)]
    model, results = torch.nn.Sequential(*layers), {"train": {"outputs": []}}
    for _ in range(80):
        loss = sum(model(torch.ones(8, 64, device="cuda")).sum() for _ in range(5))
        loss.backward()
        results["train"]["outputs"].append(torch.ones(1 << 18, device="cuda"))  # beside
    stop.set()


class Server:
    def __init__(self):
        (self.model, self.batch), self.replies = network(), {}

    def answer(self, request):
        batch = self.batch + request
        self.replies[request] = self.model(batch).detach()  # server


def threaded_server():
    """The main thread only waits."""
    server, requests = Server(), queue.Queue()

    def serve():
        for request in iter(requests.get, None):
            server.answer(request)

    workers = [threading.Thread(target=serve) for _ in range(4)]
    for request in [*range(4 * STEPS), *[None] * len(workers)]:
        requests.put(request)
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def asyncio_server():
    async def main():
        server = Server()

        async def client(first):
            for request in range(first, 4 * STEPS, 4):
                await asyncio.to_thread(server.answer, request)

        await asyncio.gather(*map(client, range(4)))

    asyncio.run(main())


def cupy_view():
    import cupy

    crops = []
    for _ in range(STEPS):
        crops.append(cupy.empty((512, 512), "f4")[:16, :16])  # cupy_view


def cupy_lookalike():
    """An array's shape lies in plain memory. This one reads as an object whose type is its own base."""
    import cupy

    words = (ctypes.c_size_t * 64)()
    words[:] = [ctypes.addressof(words)] * 64
    words[21] = 1 << 31
    kept = [cupy.empty((0, ctypes.addressof(words)), "b")]
    for _ in range(STEPS):
        kept.append(cupy.empty((512, 512), "f4"))  # cupy_lookalike


def jax_results():
    import jax
    import numpy

    # It looks for /dev/nvidia0 before it tries the driver.
    jax._src.hardware_utils.has_visible_nvidia_gpu = lambda: True
    jax.config.update("jax_platforms", "cuda")
    add, ones, results = jax.jit(lambda x: x + 1), jax.device_put(numpy.ones(1 << 18, "f")), []
    for _ in range(STEPS):
        results.append(add(ones).block_until_ready())  # jax_results


globals()[sys.argv[1]]()
