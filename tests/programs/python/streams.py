"""Usage: streams.py LIBCUDART. Three lines make streams through a package, and two forget them."""

import sys
from ctypes import CDLL, byref, c_void_p

cudart, stream = CDLL(sys.argv[1]), c_void_p()
create = eval(compile("lambda: cudart.cudaStreamCreate(at)", "/site-packages/gpu.py", "eval"))
at = byref(stream)
for _ in range(200):
    create()
    cudart.cudaStreamDestroy(stream)
    create()
    for _ in range(2):
        create()
