"""Usage: plan_loop.py LIBCUFFT. Makes and destroys 200 plans through ctypes."""

import sys
from ctypes import CDLL, byref, c_int

cufft, plan, points = CDLL(sys.argv[1]), c_int(), c_int(1024)
for _ in range(200):
    status = cufft.cufftPlanMany(byref(plan), 1, byref(points), None, 1, 0, None, 1, 0, 0x29, 8)
    assert status == 0
    assert cufft.cufftDestroy(plan) == 0
