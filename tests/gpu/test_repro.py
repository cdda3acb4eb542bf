"""`gputrack repro`: on NCCL's real leak, and on leaks planted above the real CUDA libraries."""

import json
import re
import sys

import pytest
from c_compiler import PROJECT, compile_c
from lab import MIB, about, needs
from toolkit import PROGRAMS, find, tool

CYCLES = 60
# What the names of each library's functions start with.
PREFIXES = {
    "cudart": "cuda",
    "cuda": "cu",
    "cufft": "cufft",
    "cublas": "cublas",
    "curand": "curand",
}


def assert_reproduces(lab, arguments, api, rate, **variables):
    """Measures what was handed over once more. The trace and the candidates stay in the folder."""
    out = lab.folder / "out"
    lab.run([lab.gputrack, "repro", "--keep-work", "-o", out, *arguments], "repro", **variables)
    code, summary = (out / "repro.c").read_text(), json.loads((out / "repro.json").read_text())
    assert len(code.splitlines()) <= 120
    assert "confidential" not in code, "it should not name the program's kernel"
    # Its measure of the device also counts the other tests that run meanwhile.
    if summary["resource"] == "host":
        assert summary["growth"], "it should measure its own growth"
    assert summary["program_per_call"] == about(rate)
    report = lab.watch([out / "repro", CYCLES], **variables)
    key = {"api": api, "resource": summary["resource"], "verdict": "growing", "owner": "library"}
    assert report.total("per_call", **key) == about(rate)
    return summary["cycle"]


def layer(library, folder):
    """Builds a library of the same family, with every function that the tables have."""
    rows = "".join(table.read_text() for table in (PROJECT / "src/repro/table").glob("*.txt"))
    prefix = PREFIXES.get(library, library)
    names = re.findall(rf"^\w+ ({prefix}(?!Lt)[A-Z]\w*)\(", rows, re.MULTILINE)
    names += ["__cudaLaunchKernel"] * (library == "cudart")
    real, name = find(f"lib{library}.so*"), f"lib{library}.so.99"
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{name},--no-as-needed,--allow-shlib-undefined"]
    if real.parent.name != "stubs":
        flags.append(f"-Wl,-rpath,{real.parent}")
    functions = "-DFUNCTIONS=" + " ".join(f"PASS_ON({name})" for name in names)
    return compile_c(folder / name, *flags, functions, PROGRAMS / "lossy_layer.c", real, "-ldl")


def planted(lab, start, cycle, static=""):
    """Gives repro's arguments. `static` has a flag for a program with the runtime inside it."""
    shared = [library for library in PREFIXES if not (static and library == "cudart")]
    layers = [layer(library, lab.folder) for library in shared]
    if static:
        layers += [static, find("libcudart_static.a"), "-ldl", "-lrt"]
    headers = [
        f"-isystem{find('cuda.h').parent}",
    ]
    headers += [f"-idirafter{find(name).parent}" for name in ["cufft.h", "cublas_v2.h", "curand.h"]]
    linking = f"-Wl,-rpath,{lab.folder},--allow-shlib-undefined"
    source = PROGRAMS / "repro_cycles.c"
    program = compile_c(lab.folder / "cycles", "-Wno-error", *headers, source, linking, *layers)
    return ["--", program, f"{start}:1", f"{cycle}:{CYCLES}"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "arguments"),
    [([], ["3000", "wait"]), (["--api", "ncclAllReduce"], ["300"])],
    ids=["wait", "no_wait"],
)
def test_torch(lab, options, arguments):
    needs("torch")
    command = [*options, "--", sys.executable, PROGRAMS / "all_reduce.py", *arguments]
    assert_reproduces(lab, command, "ncclAllReduce", 160)


@pytest.mark.parametrize("flag", ["-g", "-s"], ids=["symbols", "stripped"])
def test_static_runtime(lab, flag):
    api = "cufftExecC2C"
    assert_reproduces(lab, planted(lab, "runtime", "transform", flag), api, 96, LOSES_IN=api)


@pytest.mark.parametrize(
    ("start", "cycle", "api"),
    [
        ("runtime", "graph", "cudaGraphLaunch"),
        ("runtime", "texture", "cudaCreateTextureObject"),
        ("runtime", "pool", "cudaMallocFromPoolAsync"),
        ("runtime", "mipmap", "cudaGetMipmappedArrayLevel"),
        ("driver", "module", "cuModuleUnload"),
        ("driver", "mapping", "cuMemSetAccess"),
    ],
)
def test_host_leak(lab, start, cycle, api):
    assert_reproduces(lab, planted(lab, start, cycle), api, 96, LOSES_IN=api)


def test_device_leak(lab):
    api, arguments = "cudaMemcpyAsync", planted(lab, "runtime", "copy")
    assert_reproduces(lab, arguments, api, 2 * MIB, LOSES_IN=api, LOSES_DEVICE="1")


@pytest.mark.parametrize(
    ("cycle", "function", "written"),
    [("multiply", "cublasSgemm_v2", "(float[]){1.5f}"), ("draw", "curandGenerateNormal", "-0.1f")],
    ids=["cublas", "curand"],
)
def test_floating_point_arguments(lab, cycle, function, written):
    arguments, api = planted(lab, "runtime", cycle), function.removesuffix("_v2")
    assert written in assert_reproduces(lab, arguments, api, 96, LOSES_IN=function)


def test_kernel_launch(lab):
    api, program, runtime = "cudaLaunchKernel", lab.folder / "launches", find("libcudart.so*")
    libraries = (
        f"-Xlinker={layer('cudart', lab.folder)},{runtime},-rpath={lab.folder}:{runtime.parent}"
    )
    build = [tool("nvcc"), "-arch=native", "-cudart=none", f"-I{PROGRAMS.parent}", libraries]
    lab.run([*build, PROGRAMS / "launches.cu", "-o", program], "nvcc")
    assert ".y = 3" in assert_reproduces(lab, ["--", program], api, 96, LOSES_IN=api)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "api"), [("cublasLt", "cublasLtMatmul"), ("cudart", "cudaLaunchKernel")]
)
def test_leak_beneath_torch(lab, library, api):
    needs("torch")
    program = [sys.executable, PROGRAMS / "linear_layer.py", layer(library, lab.folder)]
    assert_reproduces(lab, ["--", *program], api, 96, LOSES_IN=api)


@pytest.mark.slow
def test_cupy_on_new_threads(lab):
    needs("cupy")
    out, program = lab.folder / "out", [sys.executable, PROGRAMS / "fft_threads.py"]
    lab.run([lab.gputrack, "repro", "--keep-work", "-o", out, "--", *program], "repro")
    summary = json.loads((out / "repro.json").read_text())
    assert (summary["library"], summary["needs_new_threads"]) == ("cufft", True)
    key = {"api": summary["api"], "resource": "host", "verdict": "growing", "owner": "library"}
    assert lab.watch([out / "repro", CYCLES]).total("per_call", **key) == about(280)
