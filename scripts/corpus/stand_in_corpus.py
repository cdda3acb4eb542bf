"""The cases of real frameworks over stand-ins for NVIDIA's libraries. They need no GPU."""

from collections.abc import Iterator
from pathlib import Path

from c_compiler import TEST_PROGRAMS
from commands import execute
from corpus_case import TEST_CACHE, CorpusCase
from toolkit import Missing


def onnx_runtime(folder: Path) -> list[object]:
    python, programs = TEST_CACHE / "onnxruntime" / "bin" / "python3", TEST_PROGRAMS / "pools"
    if not python.exists():
        raise Missing(f"no {python}")
    build = ["env", "-C", folder, python, programs / "idle_gpu.py", TEST_CACHE / "cudart"]
    execute([*build, "onnxruntime/capi/*_cuda.so"], folder / "build", 120)
    return ["env", f"LD_LIBRARY_PATH={folder}", python, "-B", programs / "frameworks.py"]


def cases() -> Iterator[CorpusCase]:
    # The stored ledgers are of runs on a busy machine. In the leaking one, a thread stalled for long.
    for suffix, variant in [("", "drop"), ("-leak", "keep")]:
        arguments = f"onnx_runtime 4 {variant}"
        yield CorpusCase(f"onnx_four_threads{suffix}", onnx_runtime, arguments, on_pocl=False)
