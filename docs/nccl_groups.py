"""Opens and closes 200 empty NCCL groups. docs/vendor.md examines it."""

import ctypes
import sysconfig

nccl = ctypes.CDLL(sysconfig.get_path("purelib") + "/nvidia/nccl/lib/libnccl.so.2")
for _ in range(200):
    assert nccl.ncclGroupStart() == 0
    assert nccl.ncclGroupEnd() == 0
