"""A training loop with a bug. Its framework and its CUDA libraries are stand-ins."""

import os
import site

site.addsitedir(os.path.dirname(os.path.abspath(__file__)) + "/site-packages")
import toy


class Metrics:
    def __init__(self) -> None:
        self.outputs: list[object] = []

    def update(self, output: toy.Array) -> None:
        self.outputs.append(output)


model, metrics = toy.Model(), Metrics()
batch = toy.Array(256, 1024)
for _ in range(300):
    output = model(batch)
    metrics.update(output)
