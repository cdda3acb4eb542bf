"""For each number on its standard input, prints the seconds that so many pyopencl steps took."""

import sys
import time

import numpy
import pyopencl

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
values = numpy.zeros(1024, numpy.float32)

for steps in sys.stdin:
    start = time.perf_counter()
    for _ in range(int(steps)):
        buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, values.nbytes)
        pyopencl.enqueue_copy(queue, buffer, values + 1)
    print(f"{time.perf_counter() - start:.9f}", flush=True)
