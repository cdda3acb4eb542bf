"""Makes the real CuPy's objects as its pool does, which needs no GPU.

Usage: cupy_blocks.py RUNTIME healthy|leak
"""

import ctypes
import sys

runtime = ctypes.CDLL(sys.argv[1])
from cupy.cuda import memory

MIB = 1 << 20
start = ctypes.c_void_p()
runtime.cudaMalloc(ctypes.byref(start), 384 * MIB)
segment, kept = memory.UnownedMemory(start.value, 384 * MIB, None, 1), []
for step in range(300):
    chunk = memory._Chunk(segment, step * MIB, MIB, None)
    pointer = memory.MemoryPointer(memory.PooledMemory(chunk, lambda: None), 0)  # made
    runtime.cudaDeviceSynchronize()
    if sys.argv[2] == "leak":
        kept.append(pointer + 16)
