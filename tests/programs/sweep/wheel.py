"""Usage: wheel.py LIBRARY VERSION...  Packs a library as those releases of NCCL, into wheels/."""

import os
import sys
import zipfile

NAME = "nvidia_nccl_cu13"
os.makedirs("wheels", exist_ok=True)
for version in sys.argv[2:]:
    with zipfile.ZipFile(f"wheels/{NAME}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{NAME}-{version}.dist-info"
        wheel.write(sys.argv[1], "nvidia/nccl/lib/libnccl.so.2")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {version}\n"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{name},,\n" for name in wheel.namelist()))
