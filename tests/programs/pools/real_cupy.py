"""Runs the real CuPy over the stand-ins of idle_gpu.py.

Usage: real_cupy.py JOB bad|good
"""

import ctypes
import gc
import sys
import threading
import time

import cupy

MIB = 1 << 20
is_bad, kept = sys.argv[2] == "bad", []


def pinned():
    """The pool is given the stand-in's memory, since a newer CuPy has its own runtime linked in."""
    runtime = ctypes.CDLL("libcudart.so.12")

    def reserve(size):
        start = ctypes.c_void_p()
        runtime.cudaHostAlloc(ctypes.byref(start), ctypes.c_size_t(size), 0)
        memory = type("Memory", (), {"ptr": start.value, "size": size})()
        return cupy.cuda.PinnedMemoryPointer(memory, 0)

    pool = cupy.cuda.PinnedMemoryPool(reserve)
    cupy.cuda.set_pinned_memory_allocator(pool.malloc)
    for _ in range(100):
        batch = cupy.cuda.alloc_pinned_memory(3 * MIB // 4)  # pinned
        runtime.cudaDeviceSynchronize()
        if is_bad:
            kept.append(batch)


def set_up():
    """A library's function has 24 lines that each make an array, and frees them all as it returns."""
    runtime = ctypes.CDLL("libcudart.so.12")
    lines = "".join(f" arrays.append(empty({MIB + 512 * i}, 'b')); wait()\n" for i in range(24))
    names = {"empty": cupy.empty, "wait": runtime.cudaDeviceSynchronize}
    exec(compile(f"def build(arrays):\n{lines}", "/site-packages/it.py", "exec"), names)  # noqa: S102
    for _ in range(40 if is_bad else 1):
        names["build"](kept if is_bad else [])


def capture():
    """Prints the bytes that the pool has reserved before a capture, and after it."""
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.empty(MIB, "b")
        print(cupy.get_default_memory_pool().total_bytes())
        stream.begin_capture()
        cupy.empty(MIB, "b")
        stream.end_capture()
    print(cupy.get_default_memory_pool().total_bytes())


def daemons():
    """Any new object can start a collection, which gives up the GIL. Python ends such a thread right there."""

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            time.sleep(0.0001)

    def work():
        while True:
            Cycle()
            cupy.empty(100, "f")

    cupy.empty(1)
    gc.set_threshold(1)
    for _ in range(16):
        threading.Thread(target=work, daemon=True).start()
    time.sleep(0.2)


globals()[sys.argv[1]]()
