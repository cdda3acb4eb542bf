"""Usage: server.py FRAMEWORK keep|drop

It has 48 weights of 1 MiB and some history. For each number on its input, a thread serves so many
requests, and each may keep 1 MiB. The main thread only waits.
"""

import contextlib
import itertools
import sys
import threading

MIB = 1 << 20


def torch():
    import torch

    return lambda: torch.empty(MIB, dtype=torch.uint8, device="cuda")  # torch


def torch_at_its_limit():
    import torch

    torch.cuda.set_per_process_memory_fraction(1 / 64)
    sizes = itertools.chain([MIB] * 59, itertools.repeat(8 * MIB))

    def make():
        with contextlib.suppress(torch.OutOfMemoryError):
            return torch.empty(next(sizes), dtype=torch.uint8, device="cuda")

    return make


def cupy():
    import cupy

    return lambda: cupy.empty(MIB, "b")  # cupy


def jax():
    import jax
    import numpy

    # It looks for /dev/nvidia0 before it tries the driver.
    jax._src.hardware_utils.has_visible_nvidia_gpu = lambda: True
    ones, add = jax.device_put(numpy.ones(MIB // 4, "f")), jax.jit(lambda x: x + 1)
    return lambda: add(ones).block_until_ready()  # jax


def numpy():
    import numpy
    import pyopencl as cl

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    return lambda: queue.finish() or numpy.ones(MIB, "b")  # numpy


def pyopencl():
    import pyopencl as cl

    context = cl.create_some_context(interactive=False)
    return lambda: cl.Buffer(context, cl.mem_flags.READ_WRITE, MIB)  # pyopencl


class Server:
    def __init__(self):
        self.weights = [make() for _ in range(48)]
        self.history = [make() for _ in range(10)]

    def handle(self):
        result = make()
        if sys.argv[2] == "keep":
            self.history.append(result)

    def serve(self):
        print("ready", flush=True)
        for line in sys.stdin:
            # What was there before may go, and that must not count against what comes.
            del self.weights[-1:]
            for _ in range(int(line)):
                self.handle()
            print("served", flush=True)
        print("unharmed")


make = globals()[sys.argv[1]]()
server = Server()
thread = threading.Thread(target=server.serve)
thread.start()
thread.join()
