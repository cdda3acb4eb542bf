"""JAX's training loops and servers. Usage: jax_jobs.py JOB healthy|leak"""

import ctypes
import os
import random
from typing import Any

from twins import JOB, LARGE_BYTES, LEAKING, keep_if_leaking


def jax_on_gpu(**variables: str) -> Any:
    os.environ.update(variables, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    import jax

    assert jax.default_backend() == "gpu", "JAX found no GPU"
    return jax


def training() -> None:
    # JAX's own pool grows by doubling, so that few of the arrays would be GPU calls.
    jax = jax_on_gpu(XLA_PYTHON_CLIENT_ALLOCATOR="platform")
    jnp = jax.numpy
    gradient = jax.grad(lambda weights, x: jnp.mean(jnp.tanh(x @ weights) ** 2))
    update = jax.jit(lambda weights, x: weights - 0.1 * gradient(weights, x))
    weights = jnp.eye(64)
    for step in range(400):
        weights = update(weights, jnp.full((32, 64), step / 400)).block_until_ready()
        if step % 10 == 9:
            keep_if_leaking(jnp.full(LARGE_BYTES // 4, step, jnp.float32).block_until_ready())


def arrays() -> None:
    state = jax_on_gpu().numpy.ones(1 << 18)
    for _ in range(300):
        keep_if_leaking((state + 1).block_until_ready())


def server() -> None:
    """Batches of 12 sizes, each compiled once. An extension takes scratch space from the driver."""
    jax = jax_on_gpu()
    model = jax.jit(lambda x: jax.nn.softmax(jax.numpy.tanh(x)).sum())
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    for request in range(1000):
        model(jax.numpy.ones((8 * random.randint(1, 12), 64))).block_until_ready()
        if request % 20 == 19:
            scratch = ctypes.c_uint64()
            assert driver.cuCtxPushCurrent_v2(context) == 0
            assert driver.cuMemAlloc_v2(ctypes.byref(scratch), ctypes.c_size_t(LARGE_BYTES)) == 0
            if not LEAKING:
                assert driver.cuMemFree_v2(scratch) == 0
            assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0


if __name__ == "__main__":
    random.seed(0)
    globals()[JOB]()
