"""Usage: loaders.py list|array|epochs. Trains on batches that two forked workers look up in a table.

A list's strings are copied page by page as the workers touch them, and an array's are not.
"""

import random
import sys

import numpy
import torch

KIND = sys.argv[1]
EPOCHS = 5 if KIND == "epochs" else 1
captions = [str(row).rjust(500) for row in range(600_000)]
table = captions if KIND == "list" else numpy.array(captions, dtype="S")


class Lengths:
    def __len__(self) -> int:
        return 1000 // EPOCHS

    def __getitem__(self, _: int) -> torch.Tensor:
        rows = random.sample(range(len(table)), 128)
        return torch.tensor([len(table[row]) for row in rows], dtype=torch.float32)


model = torch.nn.Linear(128, 8).cuda()
loader = torch.utils.data.DataLoader(
    Lengths(), batch_size=None, num_workers=2, multiprocessing_context="fork"
)
for _ in range(EPOCHS):
    for batch in loader:
        model(batch.cuda()).mean().backward()
