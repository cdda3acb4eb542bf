"""Serving and computing as it is usually written. Usage: servers.py JOB healthy|leak STEPS

Unless a job says otherwise, its leak keeps 1 MiB on each step.
"""

import asyncio
import functools
import heapq
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
from twins import JOB, LEAKING, keep_if_leaking, steps


def torch_model() -> Any:
    """Gives a function that answers with 1 MiB."""
    import torch

    torch.set_num_threads(1)
    model = torch.nn.Sequential(*[torch.nn.Linear(512, 512) for _ in range(3)]).cuda()
    return torch.no_grad()(lambda: model(torch.randn(512, 512).cuda()))


def growing_thread_pool() -> None:
    """The load rises through the first third, and the pool with it to 20 threads."""
    answer = torch_model()

    def serve(together: threading.Barrier) -> None:
        together.wait()
        result = answer()
        result.sum().item()
        keep_if_leaking(result)

    with ThreadPoolExecutor(20) as threads:
        served = 0
        while served < steps():
            load = min(20, 1 + 60 * served // steps())
            list(threads.map(serve, [threading.Barrier(load)] * load))
            served += load


def asyncio_server() -> None:
    """The leak keeps each request's picture, on the host."""
    import torch

    answer = torch_model()

    async def client() -> None:
        for _ in range(steps() // 8):
            picture, result = torch.rand(512, 512), answer()
            await asyncio.sleep(random.random() / 500)
            (result + picture.cuda()).sum().item()
            keep_if_leaking(picture)

    async def serve() -> None:
        await asyncio.gather(*[client() for _ in range(8)])

    asyncio.run(serve())


def cached_answers() -> None:
    """A few keys are popular, and most are rare. The cache holds 32, or all in the leak."""
    answer = torch_model()
    cached = functools.lru_cache(None if LEAKING else 32)(lambda _: answer())
    for request in range(steps()):
        cached(request if LEAKING else int(1e5 ** random.random())).sum().item()


def best_results() -> None:
    """The 50 best results so far are kept, or all in the leak."""
    answer, best = torch_model(), list[Any]()
    for _ in range(steps()):
        heapq.heappush(best, (random.random(), answer()))
        if len(best) > 50 and not LEAKING:
            heapq.heappop(best)


def cupy_uploads() -> None:
    """Uploads are still queued when the loop ends."""
    import cupy

    matrix, host = cupy.ones((2048, 2048), "f4"), numpy.ones(1 << (18 if LEAKING else 10), "f4")
    for _ in range(steps()):
        keep_if_leaking(cupy.asarray(host))
        matrix @ matrix
    cupy.cuda.Device().synchronize()


def cupy_streams() -> None:
    """Four streams take turns. The leak keeps an event of each step."""
    import cupy

    field, streams = cupy.random.rand(256, 256), [cupy.cuda.Stream() for _ in range(4)]
    for step in range(steps()):
        with streams[step % 4] as stream:
            began = stream.record()
            field = cupy.fft.irfft2(cupy.fft.rfft2(field)) + cupy.sort(field) / 1000
            stream.record().synchronize()
            assert began.done
        keep_if_leaking(began)


def jax_scan() -> None:
    import jax

    @jax.jit  # type: ignore[untyped-decorator]
    def advance(state: Any, key: Any) -> Any:
        noise = jax.random.normal(key, (8, *state.shape))
        return jax.lax.scan(lambda x, n: (jax.numpy.tanh(x @ x + n), None), state, noise)[0]

    state, key = jax.numpy.ones((512, 512)), jax.random.key(0)
    for step in range(steps()):
        state = advance(state, jax.random.fold_in(key, step))
        keep_if_leaking(state)
        if step % 50 == 0:
            float(state.mean())


def numba_stencil() -> None:
    # numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
    setattr(numpy, "row_stack", numpy.vstack)  # noqa: B010
    from numba import cuda

    @cuda.jit
    def smooth(old, new):  # type: ignore[no-untyped-def]
        at = cuda.grid(1)
        new[at] = (old[at] + old[(at + 1) % old.size]) / 2

    state = cuda.to_device(numpy.ones(1 << 18, "f4"))
    for step in range(steps()):
        following = cuda.device_array_like(state)
        smooth[1024, 256](state, following)
        state = following
        keep_if_leaking(state)
        if step % 20 == 0:
            state.copy_to_host()


if __name__ == "__main__":
    random.seed(0)
    globals()[JOB]()
