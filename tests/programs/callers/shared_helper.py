"""Usage: shared_helper.py CUDART device|heap|tensors SEEDS

The twin of shared_helper.c. Each seed is played by a forked child.
"""

import ctypes
import os
import random
import sys

SIZE, TURNS = 500_000, 100
cuda, kind = ctypes.CDLL(sys.argv[1]), sys.argv[2]
kept, window = [], []


class DeviceMemory:
    def __init__(self, size):
        self.block = ctypes.c_void_p()
        cuda.cudaMalloc(ctypes.byref(self.block), ctypes.c_size_t(size))

    def __del__(self):
        cuda.cudaFree(self.block)


if kind == "tensors":
    from torch import Tensor as make
else:
    make = DeviceMemory if kind == "device" else bytes


def buffer():
    made = make(SIZE)
    cuda.cudaDeviceSynchronize()
    return made


def innocent(in_use):
    window[:] = [*window, buffer()][-in_use:]


def guilty(_):
    kept.append(buffer())


def descend(depth, work, in_use):
    return descend(depth - 1, work, in_use) if depth else work(in_use)


def play():
    healthy, in_use, deepest = random.randint(1, 8), random.randint(1, 4), random.randrange(3)
    calls, is_shuffled = [guilty] + [innocent] * healthy, random.random() < 0.5
    cuda.cudaDeviceSynchronize()
    for turn in range(TURNS):
        if turn == 0 or is_shuffled:
            random.shuffle(calls)
        for work in calls:
            descend(random.randint(0, deepest), work, in_use)


for seed in range(int(sys.argv[3])):
    if os.fork() == 0:
        random.seed(seed)
        play()
        sys.exit()
    assert os.wait()[1] == 0
