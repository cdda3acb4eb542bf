"""Usage: nvml_user.py LIBRARY TIMES    Asks how many GPUs there are, as pynvml does."""

import ctypes
import sys

nvml, count = ctypes.CDLL(sys.argv[1]), ctypes.c_uint()
nvml.nvmlInit_v2()
for _ in range(int(sys.argv[2])):
    nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
nvml.nvmlShutdown()
print(count.value)
