"""Usage: kinds.py LIBCUDART. Each kind of decorated function keeps an amount of its own."""

import asyncio
import ctypes
import sys

import gputrack

cudart = ctypes.CDLL(sys.argv[1])


def keep(size):
    assert cudart.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size)) == 0


@gputrack.region("function")
def function():
    keep(1000)
    raise KeyError


@gputrack.region("generator")
def generator():
    for step in range(2):
        keep(1000)
        yield step


@gputrack.region("coroutine")
async def coroutine():
    await asyncio.sleep(0)
    keep(3000)


@gputrack.region("stream")
async def stream():
    for step in range(2):
        await asyncio.sleep(0)
        keep(2000)
        yield step


async def read_stream():
    async for _ in stream():
        keep(64)


async def main():
    for _ in range(30):
        try:
            function()
        except KeyError:
            keep(64)
        for _ in generator():
            keep(64)
        await asyncio.gather(coroutine(), read_stream())


asyncio.run(main())
