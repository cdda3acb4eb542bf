"""Usage: jobs.py LIBCUDART. Names each of many jobs, and prints how many KiB that took."""

import ctypes
import resource
import sys

import nvtx

runtime = ctypes.CDLL(sys.argv[1])


def serve(numbers):
    for number in numbers:
        with nvtx.annotate(f"GET /job/{number}"):
            if number % 100 == 0:
                runtime.cudaFree(None)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


warm = serve(range(10_000))
print(serve(range(10_000, 110_000)) - warm)
