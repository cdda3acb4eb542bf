"""Builds stand-ins for NVIDIA's libraries in the current folder, around idle_gpu.c.

Usage: idle_gpu.py CUDART-WHEEL [PATTERN...]

They have all of the runtime's and the driver's functions, and whatever else is linked by the
installed binaries that the patterns match.
"""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

# TensorFlow and JAX open these themselves.
OPENED = "cuda.so.1 cudart.so.12 cublas.so.12 cublasLt.so.12 cufft.so.11 cusolver.so.11 \
    cusparse.so.12 cudnn.so.9 cudnn.so.8 curand.so.10"
# PyTorch asks these who else is on a device that is full.
NVML = "Init_v2 Shutdown DeviceGetHandleByPciBusId_v2 DeviceGetNvLinkRemoteDeviceType \
    DeviceGetNvLinkRemotePciInfo_v2 DeviceGetComputeRunningProcesses SystemGetCudaDriverVersion_v2"
# The others name their version after themselves.
VERSIONS = {"NVSHMEM": "libnvshmem_host.so.3"}


def matches(pattern, *command):
    return set(re.findall(pattern, subprocess.check_output(command, text=True)))


wheel, packages = Path(sys.argv[1]), Path(sysconfig.get_path("platlib"))
binaries = [binary for pattern in sys.argv[2:] for binary in packages.glob(pattern)]
libraries = {f"lib{name}": set() for name in OPENED.split()}
libraries["libnvidia-ml.so.1"] = {f"nvml{name}" for name in NVML.split()}
for binary in binaries:
    for name in matches(r"\[(lib(?:cu|nv|nccl).*)\]", "readelf", "-d", binary):
        libraries.setdefault(name, set())
    for symbol, version in matches(r"U (_*(?:cu|nv|nccl)\w+)@?(\S*)", "nm", "-Du", binary):
        alike = [it for it in libraries if symbol.lower().startswith(it[3 : it.index(".")].lower())]
        library = VERSIONS.get(version, version) or max(alike, key=len, default="libcuda.so.1")
        libraries.get(library, set()).add(symbol)
runtime = matches(r" T (\w+)", "nm", "-D", next(wheel.rglob("libcudart.so.*")))
driver = set(re.findall(r"\bcu[A-Z]\w+", next(wheel.rglob("cuda.h")).read_text()))

core = Path(__file__).with_suffix(".c")
for name, symbols in libraries.items():
    rest = []
    if name.startswith("libcudart."):
        symbols, rest = symbols | runtime, [core]
    elif name.startswith("libcuda."):
        symbols, rest = symbols | driver, [core, "-DDRIVER"]
    elif name == "libcudnn.so.9":
        symbols |= {"cudnnCreate", "cudnnSetStream", "cudnnDestroy"}
        rest = [core.with_name("idle_cudnn.c")]
    text = "".join(f"__attribute__((weak)) int {it}(void) {{ return 0; }}\n" for it in symbols)
    version = next((it for it in VERSIONS if VERSIONS[it] == name), name)
    Path("version").write_text(f"{version.replace('-', '_')} {{ global: *; }};")
    flags = f"-Wall -Wextra -Werror -shared -fPIC -Wl,-soname,{name},--version-script=version"
    command = ["cc", *flags.split(), "-o", name, *rest, "-xc", "-"]
    subprocess.run(command, input=text, text=True, check=True)
