"""Usage: events.py LIBCUDART. Three lines make events through a package, and two forget them."""

import sys
from ctypes import CDLL, byref, c_void_p

cudart, event = CDLL(sys.argv[1]), c_void_p()
create = eval(compile("lambda: cudart.cudaEventCreate(at)", "/site-packages/gpu.py", "eval"))
at = byref(event)
for _ in range(200):
    create()
    cudart.cudaEventDestroy(event)
    create()
    for _ in range(2):
        create()
