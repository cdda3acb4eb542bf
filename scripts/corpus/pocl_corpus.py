"""The cases that run on PoCL. Each healthy one has a twin, whose name ends in -leak."""

from collections.abc import Iterator
from pathlib import Path

from c_compiler import POCL, TEST_PROGRAMS, compile_c
from corpus_case import CORPUS_PROGRAMS, TEST_CACHE, CorpusCase, Program
from toolkit import Missing


def require(*paths: Path) -> None:
    for path in [POCL, *paths]:
        if not path.exists():
            raise Missing(f"no {path}")


def c_program(source: Path, header: str, *libraries: str) -> Program:
    def build(folder: Path) -> list[object]:
        require(Path("/usr/include") / header)
        return [compile_c(folder / source.stem, source, *libraries, "-lOpenCL")]

    return build


def lossy_library_user(folder: Path) -> list[object]:
    require(Path("/usr/include/CL/cl.h"))
    library = folder / "libclFFT.so"
    compile_c(library, CORPUS_PROGRAMS / "lossy_library.c", "-shared", "-fPIC")
    source = CORPUS_PROGRAMS / "lossy_library_user.c"
    return [compile_c(folder / source.stem, source, library, "-lOpenCL")]


def pyopencl_script(name: str) -> Program:
    def command(_: Path) -> list[object]:
        python = TEST_CACHE / "pyopencl" / "bin" / "python"
        require(python)
        return [python, "-B", CORPUS_PROGRAMS / name]

    return command


JOBS = c_program(CORPUS_PROGRAMS / "opencl_jobs.c", "CL/cl.h")
OPENCL = c_program(TEST_PROGRAMS / "real" / "opencl.c", "CL/cl.h")
CLFFT = c_program(CORPUS_PROGRAMS / "clfft_jobs.c", "clFFT.h", "-lclFFT")
CLBLAST = c_program(TEST_PROGRAMS / "real" / "clblast.c", "clblast_c.h", "-lclblast")
PYTHON_JOBS = pyopencl_script("pyopencl_jobs.py")
PYTHON_SERVER = pyopencl_script("pyopencl_server.py")

# The cycles of opencl_jobs.c, which its twin runs with a leak planted.
PLANTED = {
    "shared_helper": "large_buffer:1000 small_buffer:60",
    "quiet_tail": "large_buffer:1000 query:20000",
    "long_start": "query:20000 large_buffer:20",
    "batches": "batch:3000",
    "after_peak": "peak:1 medium_buffer:2000",
    "many_paths": "many_paths:40 large_buffer:1000",
    "cache": "look_up:3000",
    "event_list": "profiled_step:1050 release_events:1",
    "only_buffers": "only_buffers:1",
    "conversion": "conversion:1",
    "four_solvers": "four_solvers:1",
    "workers_results": "workers_results:1",
    "workers_workspaces": "workers_workspaces:1",
}

# A program, its healthy cycles and its leaking ones.
PAIRS: dict[str, tuple[Program, str, str]] = {
    "events": (OPENCL, "launch:200", "forget_event:200"),
    "retain": (OPENCL, "buffer:200", "retain_without_release:200"),
    "contexts": (OPENCL, "context:200", "pin_context:200"),
    "builds": (OPENCL, "kernel:30", "program:30"),
    "clfft": (CLFFT, "set_up:1 transform:200 tear_down:1", "set_up:1 plan:50 tear_down:1"),
    "clblast": (CLBLAST, "scale:100", "forget_event:100"),
    "library_then_other_calls": (
        lossy_library_user,
        "plan:40 finish:150",
        "lossy_plan:40 finish:150",
    ),
    "library_then_same_call": (lossy_library_user, "plan:190", "lossy_plan:40 plan:150"),
}


def cases() -> Iterator[CorpusCase]:
    def twins(name: str, program: Program, healthy: str, leaking: str) -> Iterator[CorpusCase]:
        yield CorpusCase(name, program, healthy, on_pocl=True)
        yield CorpusCase(f"{name}-leak", program, leaking, on_pocl=True)

    planted = {name: (JOBS, cycles, f"plant_leak:1 {cycles}") for name, cycles in PLANTED.items()}
    for name, (program, healthy, leaking) in (PAIRS | planted).items():
        cycles = (f"start:1 {middle} stop:1" for middle in (healthy, leaking))
        yield from twins(f"pocl_{name}", program, *cycles)
    for scope in ["global", "local"]:
        for ending in ["exit", "os_exit"]:
            arguments = (f"{scope} {twin} {ending}" for twin in ("healthy", "leak"))
            yield from twins(f"pyopencl_{scope}_{ending}", PYTHON_JOBS, *arguments)
    arguments = (f"slow_request {twin}" for twin in ("healthy", "leak"))
    yield from twins("pyopencl_slow_request", PYTHON_SERVER, *arguments)
