"""What is measured, and how its programs are built."""

import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from toolkit import Build, Missing, tool

PROGRAMS = Path(__file__).resolve().parent / "programs"
INCLUDE = PROGRAMS.parents[2] / "include"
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
    is_python: bool = False
    # The steps in a turn, for a program that takes turns.
    turn: int = 0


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


def opencl(runtime: str, mode: str, count: int, threads: int = 0) -> list[object]:
    if not (ICDS / f"{runtime}.icd").is_file():
        raise Missing(f"no {runtime}")
    return [from_c("opencl", f"-I{INCLUDE}", "-lOpenCL", "-pthread"), mode, count, threads]


def only(runtime: str) -> dict[str, str]:
    return {"OCL_ICD_VENDORS": str(ICDS / f"{runtime}.icd")}


def cuda(mode: str) -> list[object]:
    nvcc = [tool("nvcc"), "-O2", "-arch=native", PROGRAMS / "cuda.cu"]
    return [build("cuda", *nvcc, *Build().library_flags("cufft")), mode]


def python(script: str, module: str) -> list[object]:
    if not importlib.util.find_spec(module):
        raise Missing(f"no {module}")
    return [sys.executable, PROGRAMS / script]


def model(name: str, module: str) -> list[object]:
    tool("nvidia-smi")
    return [*python("models.py", module), name]


def every() -> list[Workload]:
    def on_opencl(name: str, title: str, count: int, **variables: str) -> Workload:
        runtime, mode = name.split("_")
        command = partial(opencl, runtime, mode, count)
        return Workload(name, f"{title}, whole process", command, variables | only(runtime), True)

    def on_cuda(mode: str, title: str, turn: int) -> Workload:
        return Workload(f"gpu_{mode}", title, partial(cuda, mode), on_gpu=True, turn=turn)

    def on_model(name: str, module: str, title: str, turn: int) -> Workload:
        command = partial(model, name, module)
        return Workload(f"gpu_{name}", title, command, on_gpu=True, is_python=True, turn=turn)

    uncached_mesa = {"RUSTICL_ENABLE": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}
    outside, arrays = partial(calls, "malloc", 10**7), partial(python, "arrays.py", "pyopencl")
    return [
        on_opencl("pocl_buffers", "PoCL, 2 million buffers created and released", 2_000_000),
        on_opencl("pocl_regions", "The same inside a region", 2_000_000),
        on_opencl("pocl_bare", "The same with no long-lived buffer or region", 2_000_000),
        on_opencl("rusticl_builds", "Mesa rusticl, 200 program builds", 200, **uncached_mesa),
        on_opencl("pocl_builds", "PoCL, 15 uncached program builds", 15, POCL_KERNEL_CACHE="0"),
        Workload("malloc", "`malloc` and `free` outside GPU calls", outside, BENCH_LIBRARY),
        Workload(
            "pocl_python",
            "pyopencl on PoCL: an array, a buffer, a copy",
            arrays,
            only("pocl"),
            is_python=True,
            turn=2000,
        ),
        on_cuda("plans", "cuFFT plan cycle, 1,024 points", 50),
        on_cuda("graphs", "Graph capture, launch and destroy", 500),
        on_cuda("launches", "An empty kernel's launch", 5000),
        on_model("mlp", "torch", "A small PyTorch training step", 40),
        on_model("resnet", "transformers", "A ResNet-50 training step, batch 32", 3),
        on_model("generate", "transformers", "GPT-2's `generate`, 8 tokens", 2),
        on_model("cupy", "cupy", "A small CuPy step", 300),
        on_model("jax", "jax", "A small JAX step", 200),
    ]
