"""Each request has a buffer, and one request lasts for most of the run. A rare one may leak.

Usage: pyopencl_server.py slow_request healthy|leak
"""

import pyopencl
from twins import keep_if_leaking


def main() -> None:
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
    queue = pyopencl.CommandQueue(context)
    waiting = []
    for request in range(1, 1501):
        buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 1 << 20)
        queue.finish()
        if request == 10:
            waiting.append(buffer)
        elif request == 1110:
            waiting.clear()
        elif request % 32 == 0:
            keep_if_leaking(buffer)


if __name__ == "__main__":
    main()
