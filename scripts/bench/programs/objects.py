"""Prints the longest pause of a loop that keeps buffers, in a program with so many other objects.

Usage: objects.py COUNT

No variable leads to the buffers, so the search for their holder goes through every object.
"""

import ctypes
import gc
import sys
import time

import pyopencl


class Node:
    def __init__(self, number: int) -> None:
        self.number, self.parts = number, [number]


gc.disable()
nodes = [Node(number) for number in range(int(sys.argv[1]) // 2)]
context, longest = pyopencl.create_some_context(interactive=False), 0.0
for _ in range(100):
    start = time.perf_counter()
    buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 4096)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer))
    time.sleep(0.001)
    longest = max(longest, time.perf_counter() - start)
print(f"{longest:.9f}")
