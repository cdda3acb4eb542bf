"""Usage: at_exit.py LIBCUDART leaking|healthy. Keeps a region's buffers in a list until Python exits."""

import ctypes
import sys

import gputrack

cuda = ctypes.CDLL(sys.argv[1])


class Buffer:
    def __init__(self):
        self.memory = ctypes.c_void_p()
        cuda.cudaMalloc(ctypes.byref(self.memory), 4096)

    def __del__(self, free=cuda.cudaFree):
        free(self.memory)


kept = []
for step in range(400):
    with gputrack.region("/feed" if step % 4 else "/explain"):
        buffer = Buffer()
        cuda.cudaDeviceSynchronize()
        if step % 4 == 0 and sys.argv[2] == "leaking":
            kept.append(buffer)
