"""Keeps a buffer in each step, which pyopencl's own Python code makes."""

import os

import numpy
import pyopencl
import pyopencl.array

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue, results = pyopencl.CommandQueue(context), []


def step():
    results.append(pyopencl.array.empty(queue, 1024, numpy.float32))


for _ in range(300):
    step()
os._exit(0)  # Shutdown would release them all.
