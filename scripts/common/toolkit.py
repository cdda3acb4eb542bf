"""Finds NVIDIA's headers and libraries, in the toolkit or in wheels, and builds CUDA programs."""

import shutil
import sys
import unittest
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[2] / "tests" / "programs" / "gpu"
HEADERS = {
    "cublas": "cublas_v2.h",
    "cusolver": "cusolverDn.h",
    "nppial": "npp.h",
    "nppisu": "npp.h",
    "nvidia-ml": "nvml.h",
    "nvcuvid": "cuda.h",
    "nvidia-encode": "cuda.h",
}


class Missing(unittest.SkipTest):
    """The machine lacks something that a case needs. pytest skips a test that raises it."""


def tool(name: str) -> Path:
    path = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    if not path:
        raise Missing(f"no {name}")
    return Path(path).resolve()


def find(pattern: str) -> Path:
    """Looks in the toolkit, then in Python's NVIDIA wheels, then in the system's folders."""
    toolkit = tool("nvcc").parent.parent
    wheels = [wheel for entry in sys.path for wheel in sorted(Path(entry).glob("nvidia/*"))]
    wheels += [Path(entry) / "cutensor" for entry in sys.path]
    system = [Path("/usr"), Path("/usr/local/nvidia")]
    for root in [toolkit, *toolkit.glob("targets/*"), *wheels, *system]:
        for folder in ["include", "lib64", "lib", "lib64/stubs", "lib/stubs", "lib/*-linux-gnu"]:
            for path in sorted(root.glob(f"{folder}/{pattern}")):
                if path.exists() and ("stubs" not in folder or path.name == "libcuda.so"):
                    return path
    raise Missing(f"no {pattern}")


@dataclass(frozen=True)
class Build:
    """One way of building a CUDA program."""

    cudart: str = "static"
    library: str | None = None
    static_library: bool = False
    stripped: bool = False
    source: Path = PROGRAMS / "cycles.cu"

    @property
    def name(self) -> str:
        parts = [self.cudart, self.library, self.static_library and "archive"]
        return "-".join(part for part in [*parts, self.stripped and "stripped"] if part)

    def command(self, output: Path) -> list[str]:
        command = [str(tool("nvcc")), "-std=c++17", "-g", "-arch=native", f"-cudart={self.cudart}"]
        command += [str(self.source), "-o", str(output)]
        if self.cudart == "shared":
            command.append(f"-Xlinker=-rpath={find('libcudart.so*').parent}")
        if self.stripped:
            command.append("-Xlinker=--strip-all")
        if self.library:
            command += self.library_flags(self.library)
        return command

    def library_flags(self, library: str) -> list[str]:
        # After the toolkit's own headers, so that a wheel's copies don't replace them.
        headers = find(HEADERS.get(library, f"{library}.h")).parent
        flags = [f"-DWITH_{library.upper().replace('-', '_')}", f"-Xcompiler=-idirafter{headers}"]
        if self.static_library:
            folder = find(f"lib{library}_static.a").parent
            core = ["-lnppc_static"] if library.startswith("npp") else []
            return [*flags, f"-L{folder}", f"-l{library}_static", *core, "-lculibos"]
        path = find(f"lib{library}.so*")
        flags += [f"-L{path.parent}", f"-l:{path.name}", "-Xlinker=--allow-shlib-undefined"]
        if path.parent.name != "stubs":
            flags.append(f"-Xlinker=-rpath={path.parent}")
        return flags
