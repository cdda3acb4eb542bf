"""Usage: spawned_workers.py LIBCUDART keep|drop. Two workers prepare each batch of 256 KiB."""

import ctypes
import multiprocessing
import sys
import time


def work(pipe, keeps):
    kept = []
    while pipe.recv():
        batch = b"x" * (256 << 10)
        kept += [batch] * keeps
        pipe.send(True)


if __name__ == "__main__":
    runtime, context = ctypes.CDLL(sys.argv[1]), multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in range(2)]
    for _, far in pipes:
        context.Process(target=work, args=(far, sys.argv[2] == "keep")).start()
    for _ in range(200):
        for near, _ in pipes:
            near.send(True)
            near.recv()
        for _ in range(100):
            runtime.cudaDeviceSynchronize()
        time.sleep(0.01)
    for near, _ in pipes:
        near.send(False)
