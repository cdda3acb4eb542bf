"""Runs a Python program while the holders of all its memory are searched for, again and again.

Usage: searched.py SCRIPT ARGUMENT... or searched.py -m MODULE ARGUMENT...

Without the shim, it only runs the program.
"""

import ctypes
import os
import runpy
import sys
import threading
import time

shim = ctypes.PyDLL("")


def search():
    while True:
        began, count = time.monotonic(), max(shim.gputrack_levels(None, ctypes.c_size_t(0)), 0)
        shim.gputrack_find_holders((ctypes.c_uint32 * count)(*range(count)), ctypes.c_size_t(count))
        time.sleep(0.005 + 2 * (time.monotonic() - began))


def start():
    threading.Thread(target=search, daemon=True).start()


if hasattr(shim, "gputrack_levels"):
    os.register_at_fork(after_in_child=start)
    start()
is_module = sys.argv[1] == "-m"
del sys.argv[: 1 + is_module]
(runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
