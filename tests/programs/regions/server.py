"""Usage: server.py nvtx|nvtx_domain|nvtx_ranges|plain|threads|tasks leaking|healthy ROUNDS.

Requests come in a random order, and both endpoints share one line. /explain keeps 1 MiB.
"""

import asyncio
import contextlib
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import gputrack
import nvtx
import pyopencl

style, is_leaking = sys.argv[1], sys.argv[2] == "leaking"
context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue, kept = pyopencl.CommandQueue(context), []
requests = ["/feed"] * 1500 + ["/explain"] * 40
random.Random(1).shuffle(requests)
requests *= int(sys.argv[3])


def answer(path):
    buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 1 << 20)
    queue.finish()
    if is_leaking and path == "/explain":
        kept.append(buffer)


@contextlib.contextmanager
def nvtx_range(path):
    started = nvtx.start_range(path)
    yield
    nvtx.end_range(started)


def serve(path):
    regions = {
        "nvtx": nvtx.annotate,
        "nvtx_domain": lambda path: nvtx.annotate(path, domain="server"),
        "nvtx_ranges": nvtx_range,
    }
    with regions.get(style, gputrack.region)(path):
        answer(path)


async def serve_in_turns(path):
    @gputrack.region(path)
    async def endpoint():
        await asyncio.sleep(0)
        answer(path)
        await asyncio.sleep(0)

    await endpoint()


async def serve_tasks():
    for first in range(0, len(requests), 20):
        await asyncio.gather(*map(serve_in_turns, requests[first : first + 20]))


if style == "tasks":
    asyncio.run(serve_tasks())
elif style == "threads":
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(serve, requests))
else:
    for request in requests:
        serve(request)
