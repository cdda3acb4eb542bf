"""What is measured, and how its programs are built."""

import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from toolkit import Build, Missing, tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILT = tempfile.TemporaryDirectory()
ICDS = Path("/etc/OpenCL/vendors")
BENCH_LIBRARY = {"GPUTRACK_LIBRARY": "libbench:bench"}


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    command: Callable[[], Sequence[object]]
    variables: Mapping[str, str] = field(default_factory=dict)
    whole_process: bool = False
    on_gpu: bool = False


@cache
def build(name: str, *command: object) -> Path:
    output = Path(BUILT.name) / name
    done = subprocess.run([*map(str, command), "-o", str(output)], check=False)
    if done.returncode:
        raise Missing(f"{name} does not build")
    return output


def from_c(name: str, *flags: object) -> Path:
    source = PROGRAMS / f"{name.removesuffix('.so')}.c"
    return build(name, "cc", "-O2", "-Wall", "-Wextra", "-Werror", source, *flags)


def calls(mode: str, count: int, threads: int = 1) -> list[object]:
    library = from_c("libbench.so", "-shared", "-fPIC")
    return [from_c("calls", library, "-pthread"), mode, count, threads]


def opencl(runtime: str, mode: str, count: int) -> list[object]:
    if not (ICDS / f"{runtime}.icd").is_file():
        raise Missing(f"no {runtime}")
    return [from_c("opencl", "-lOpenCL"), mode, count]


def cuda(mode: str, count: int) -> list[object]:
    nvcc = [tool("nvcc"), "-O2", "-arch=native", PROGRAMS / "cuda.cu"]
    return [build("cuda", *nvcc, *Build().library_flags("cufft")), mode, count]


def training(steps: int) -> list[object]:
    tool("nvidia-smi")
    if not importlib.util.find_spec("torch"):
        raise Missing("no torch")
    return [sys.executable, PROGRAMS / "training.py", steps]


def every() -> list[Workload]:
    def on_opencl(name: str, title: str, count: int, **variables: str) -> Workload:
        runtime, mode = name.split("_")
        variables["OCL_ICD_VENDORS"] = str(ICDS / f"{runtime}.icd")
        return Workload(name, title, lambda: opencl(runtime, mode, count), variables, True)

    def on_cuda(mode: str, title: str, count: int) -> Workload:
        return Workload(f"gpu_{mode}", title, lambda: cuda(mode, count), on_gpu=True)

    uncached_mesa = {"RUSTICL_ENABLE": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}
    return [
        on_opencl("pocl_buffers", "PoCL, 2 million buffers created and released", 2_000_000),
        on_opencl("rusticl_builds", "Mesa rusticl, 200 program builds", 200, **uncached_mesa),
        on_opencl("pocl_builds", "PoCL, 15 uncached program builds", 15, POCL_KERNEL_CACHE="0"),
        on_cuda("plans", "GPU: cuFFT plan cycle, 1,024 points", 4000),
        on_cuda("graphs", "GPU: graph capture, launch, destroy", 30_000),
        on_cuda("launches", "GPU: empty kernel launches", 300_000),
        Workload(
            "gpu_training",
            "GPU: a small PyTorch training step",
            lambda: training(2000),
            on_gpu=True,
        ),
        Workload(
            "malloc",
            "malloc and free outside GPU calls",
            lambda: calls("malloc", 10_000_000),
            BENCH_LIBRARY,
        ),
    ]
