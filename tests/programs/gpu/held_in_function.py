"""Keeps 1 MiB on the host and 1 MiB on the device at each of 300 steps, until its function returns."""

import torch


def serve() -> None:
    answered = []
    for _ in range(300):
        request = torch.rand(512, 512)
        answered.append((request, request.cuda().relu()))


serve()
