"""Usage: pyopencl_loop.py buffers|arrays|objects|nothing. Keeps one of those in each step."""

import sys

import numpy
import pyopencl

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue, kept = pyopencl.CommandQueue(context), []

for step in range(600):
    buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 1 << 17)  # buffers
    array = numpy.empty(1 << 17, numpy.uint8)  # arrays
    pyopencl.enqueue_copy(queue, array, buffer)
    objects = [{"step": step, "item": float(item)} for item in range(300)]  # objects
    kept.append({"buffers": buffer, "arrays": array, "objects": objects}.get(sys.argv[1]))
