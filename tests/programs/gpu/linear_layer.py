"""Runs a small model, above a library that is loaded first. Usage: linear_layer.py LIBRARY"""

import ctypes
import sys

ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)

import torch

with torch.no_grad():
    layer, batch = torch.nn.Linear(256, 128).cuda(), torch.ones(64, 256).cuda()
    for _ in range(60):
        layer(batch).relu().cpu()
