"""Leaks 50 times itself, and 30 times in each of two children. The argument is their start method."""

import ctypes
import multiprocessing
import sys

foo = ctypes.CDLL("./libfoo.so")


def leak(times):
    for _ in range(times):
        foo.foo_leak()


if __name__ == "__main__":
    leak(50)
    context = multiprocessing.get_context(sys.argv[1])
    for child in [context.Process(target=leak, args=(30,)) for _ in range(2)]:
        child.start()
        child.join()
        print(child.exitcode)
