"""Usage: kept_by_others.py NAME. Memory that stays, though the program lets go of all that it made."""

import contextlib
import sys

MIB = 1 << 20


def closed_buffers() -> None:
    """Some releases of cuda.core keep one of their references to a buffer's memory."""
    from cuda.core import Device, VirtualMemoryResource, VirtualMemoryResourceOptions

    device = Device()
    device.set_current()
    resource = VirtualMemoryResource(device, config=VirtualMemoryResourceOptions())
    for _ in range(60):
        buffer = resource.allocate(4 * MIB, stream=device.default_stream)
        buffer.close()


def failed_captures() -> None:
    """Reading a value waits for the GPU, which a capture forbids."""
    import torch

    values = torch.zeros(4 * MIB, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(30):
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            with contextlib.suppress(RuntimeError):
                values.exp()[0].item()
            with contextlib.suppress(RuntimeError):
                graph.capture_end()
            torch.cuda.empty_cache()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
