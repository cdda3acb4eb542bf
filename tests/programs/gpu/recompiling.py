"""Usage: recompiling.py JOB healthy|leak. A job compiles on each step, or only during its warm-up."""

import functools
import sys

import numpy


def jax_shapes():
    import jax

    energy = jax.jit(lambda x: (x * x).mean())
    return lambda size: energy(numpy.ones(5000 - size, "f4")).block_until_ready()  # compiles here


def numba_closures():
    # numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
    setattr(numpy, "row_stack", numpy.vstack)  # noqa: B010
    from numba import cuda

    @functools.cache
    def adding(amount):
        def add(values):
            values[0] += amount

        return cuda.jit(add)

    values = cuda.to_device(numpy.ones(4))
    return lambda size: adding(size)[1, 1](values)  # compiles here


def torch_static_shapes():
    import torch

    torch._dynamo.config.recompile_limit = 100
    double = torch.compile(lambda x: x * 2, dynamic=False)
    return lambda size: double(torch.ones(5000 - size, device="cuda")).cpu()  # compiles here


step = globals()[sys.argv[1]]()
for size in range(40) if sys.argv[2] == "leak" else [*range(24)] * 100:
    step(size)
