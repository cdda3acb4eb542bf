"""Buffers of the driver's virtual memory. Tests install it as a package, under several names."""

import ctypes
import os

driver = ctypes.CDLL(os.environ["DRIVER"])
SIZE = ctypes.c_size_t(2 << 20)
ON_DEVICE = (ctypes.c_int * 8)(1, 0, 1)


def start():
    assert driver.cuInit(0) == 0
    assert driver.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0


class Buffer:
    def __init__(self):
        self.handle = ctypes.c_uint64()
        assert driver.cuMemCreate(ctypes.byref(self.handle), SIZE, ON_DEVICE, 0) == 0

    def close(self):
        if "FORGETS" not in os.environ:
            assert driver.cuMemRelease(self.handle) == 0
        self.handle.value = 0
