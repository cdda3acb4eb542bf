"""`gputrack metrics` with the real NVML."""

import re
import subprocess
import sys
import time

from lab import needs
from toolkit import PROGRAMS

SERVER = PROGRAMS.parent / "attach" / "server.py"
TEXT = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def test_a_running_leak_has_its_cards_uuid_and_a_forecast(lab):
    needs("torch")
    command = [lab.gputrack, "run", "-o", lab.folder, sys.executable, SERVER, "torch", "keep"]
    with subprocess.Popen(command, **TEXT) as server:
        assert server.stdout.readline() == "ready\n"
        for _ in range(40):
            print(10, file=server.stdin, flush=True)
            assert server.stdout.readline() == "served\n"
            time.sleep(0.05)
        text = subprocess.check_output([lab.gputrack, "metrics", lab.folder], text=True)
        server.communicate()
    print(text)

    cards = subprocess.check_output(["nvidia-smi", "-L"], text=True)
    leak = re.search(
        r'^gputrack_grown_bytes\{api="torch.Tensor".*gpu_uuid="(.*?)"', text, re.MULTILINE
    )
    assert leak[1].startswith("GPU-") and leak[1] in cards
    assert re.search(r'^gputrack_full_in_seconds\{.*kind="device"', text, re.MULTILINE)
