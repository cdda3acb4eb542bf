"""Appends a buffer to a list in each step. A healthy job keeps only the last eight.

Usage: pyopencl_jobs.py global|local healthy|leak exit|os_exit
"""

import os
import sys
from typing import Any

import numpy
import pyopencl
from twins import JOB, LEAKING

SIZE = 1 << 20
global_results: list[Any] = []


def main() -> None:
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
    queue = pyopencl.CommandQueue(context)
    results: list[Any] = {"global": global_results, "local": []}[JOB]
    for step in range(300):
        result = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, SIZE)
        pyopencl.enqueue_fill_buffer(queue, result, numpy.int32(step), 0, 64).wait()
        results.append(result)
        if not LEAKING:
            del results[:-8]
    if sys.argv[3] == "os_exit":
        os._exit(0)


if __name__ == "__main__":
    main()
