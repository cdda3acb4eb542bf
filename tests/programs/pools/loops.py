"""Usage: loops.py JOB. Loops of several shapes, which each keep tensors or host memory."""

import sys
import threading

import torch
from torch import Tensor

KIB, MIB = 1 << 10, 1 << 20
model, kept = torch.Model(4), []


class Network:
    """A model of the user's own, with a loop over its layers. It keeps what two of them make."""

    def forward(self, tensor):
        for layer in range(150):
            inner = Tensor(KIB)
            tensor = Tensor(inner.size)
            if layer in (5, 9):
                kept.append(tensor)


def own_layers():
    for _ in range(40):
        Network().forward(Tensor(MIB))


def trainer():
    torch.fit(Network(), steps=40, passes=1)


def accumulating_trainer():
    torch.fit(Network(), steps=40, passes=3)


def folds():
    """Each turn keeps a model, and the gradients of the last of its inner steps."""
    for _ in range(24):
        kept.append(torch.Model(38))
        for step in range(20):
            model(Tensor(MIB))
            torch.pool.backward()
            if step < 19:
                torch.pool.zero_grad()


def epochs():
    for _ in range(10):
        Tensor(KIB)
        for _ in range(16):
            kept.append(model(Tensor(MIB)))


def training_then_evaluation():
    for _ in range(100):
        model(model(Tensor(KIB)))
        kept.append(Tensor(MIB))
    for _ in range(100):
        kept.append(Tensor(256 * Tensor(4096).size))


def one_operation():
    for _ in range(100):
        kept.append(Tensor(MIB))


def threads():
    """Four threads take turns within each request."""
    turns = [threading.Semaphore(index == 0) for index in range(4)]

    def forward(index, tensor):
        for _ in range(3):
            turns[index].acquire()
            tensor = Tensor(tensor.size)
            turns[(index + 1) % 4].release()
        return tensor

    def serve(index):
        for _ in range(40):
            turns[index].acquire()
            request = Tensor(MIB)
            turns[(index + 1) % 4].release()
            kept.append(forward(index, request))

    workers = [threading.Thread(target=serve, args=[index]) for index in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            action(worker)


def requests_on_the_host():
    for _ in range(100):
        kept.append(bytes(MIB))
        model(Tensor(KIB))


def small_things_on_the_host():
    for _ in range(2000):
        kept.append(bytes(8 * KIB))
        model(Tensor(KIB))


globals()[sys.argv[1]]()
