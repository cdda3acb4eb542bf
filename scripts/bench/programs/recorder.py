"""Usage: recorder.py memray|torch PYTHON SCRIPT. Runs the script under one of Python's own tools.

Each has its default options, but for PyTorch's limit on entries, without which it grows for good.
"""

import runpy
import sys

tool, _, *sys.argv = sys.argv[1:]
if tool == "memray":
    import memray

    with memray.Tracker("raw"):
        runpy.run_path(sys.argv[0])
else:
    import torch

    torch.cuda.memory._record_memory_history(max_entries=100_000)
    runpy.run_path(sys.argv[0])
    torch.cuda.memory._dump_snapshot("raw")
