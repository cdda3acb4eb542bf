"""Tensors in the pool of pool.c. Tests install it as a package, under a framework's name."""

import ctypes
import os
import types

pool = ctypes.CDLL(os.environ["POOL"])
pool.allocate.restype = ctypes.c_void_p
pool.allocate.argtypes = [ctypes.c_long]
pool.release.argtypes = [ctypes.c_void_p, ctypes.c_long]
pool.capture.argtypes = [ctypes.c_long, ctypes.c_int]
pool.memory_allocated.restype = ctypes.c_long

cuda = types.SimpleNamespace(
    memory_allocated=pool.memory_allocated,
    memory=types.SimpleNamespace(_malloc=None),
    set_allocator=lambda _: pool.turn_off(),
    set_pinned_memory_allocator=lambda _: None,
)


def get_default_memory_pool():
    return pool


class Tensor:
    def __init__(self, size):
        self.size, self.block = size, pool.allocate(size)

    def __del__(self, release=pool.release):
        release(self.block, self.size)


class Model:
    """An embedding and many equal layers."""

    def __init__(self, layers):
        self.weights = [Tensor(4096 if layer else 8192) for layer in range(layers + 1)]

    def __call__(self, tensor):
        for _ in range(3):
            tensor = Tensor(tensor.size)
        return tensor


def fit(model, steps, passes):
    """A trainer's loop, which makes several backward passes for each step of its optimiser."""
    for _ in range(steps):
        for done in range(passes):
            model.forward(Tensor(1 << 20))
            pool.accumulate() if done else pool.backward()
        pool.zero_grad()
