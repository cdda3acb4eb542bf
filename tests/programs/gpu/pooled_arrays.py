"""Makes 1 MiB a step in a framework's pool, and prints its own count of bytes in use and reserved.

Usage: pooled_arrays.py JOB healthy|leak THREADS
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

JOB, LEAKING, THREADS = sys.argv[1], sys.argv[2] == "leak", int(sys.argv[3])
kept: list[Any] = []


def repeat(step: Any) -> None:
    def loop(steps: int) -> None:
        for _ in range(steps):
            kept.append(step())

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(loop, [400 // THREADS] * THREADS))


def crop() -> Any:
    import cupy

    frame = cupy.ones((512, 512), "f4")  # made here
    return frame[:16, :16] if LEAKING else frame[:16, :16].get()


def cupy_views() -> None:
    import cupy

    repeat(crop)
    pool = cupy.get_default_memory_pool()
    print(pool.used_bytes(), pool.total_bytes())


def cupy_private_pool() -> None:
    import cupy

    cupy.ones(64 << 20, "u1")
    cupy.get_default_memory_pool().free_all_blocks()
    pool = cupy.cuda.MemoryPool()
    cupy.cuda.set_allocator(pool.malloc)
    repeat(crop)
    print(pool.used_bytes(), pool.total_bytes())


def jax_results() -> None:
    import jax

    add, start = jax.jit(lambda x: x + 1), jax.numpy.ones(1 << 18)
    kept.append(start)

    def step() -> Any:
        result = add(start)  # made here
        return result if LEAKING else float(result[0])

    repeat(step)
    jax.block_until_ready(kept)
    counters = jax.devices()[0].memory_stats()
    print(counters["bytes_in_use"], counters["pool_bytes"])


if __name__ == "__main__":
    globals()[JOB]()
