"""Usage: held_to_the_end.py RUNTIME held|forgotten|few. Nothing would destroy its events."""

import ctypes
import sys

runtime = ctypes.CDLL(sys.argv[1])
event, kept = ctypes.c_void_p(), []
for _ in range(2 if sys.argv[2] == "few" else 300):
    runtime.cudaEventCreate(ctypes.byref(event))
    # The others fill arenas, which are emptied as Python shuts down.
    kept.append([event.value if sys.argv[2] == "held" else 0, *range(1000, 3000)])
