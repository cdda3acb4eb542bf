"""`gputrack repro`: on NCCL's real leak, and on leaks planted above the real CUDA libraries."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from c_compiler import PROJECT, compile_c
from toolkit import PROGRAMS, find
from trial import Case, Trial

MOST_LINES = 120
CYCLES = 60
# What the names of each library's functions start with.
PREFIXES = {"cudart": "cuda", "cuda": "cu", "cufft": "cufft"}


def reproduces(
    trial: Trial, arguments: Sequence[object], api: str, rate: float, **variables: str
) -> None:
    """Measures what was handed over once more. The trace and the candidates stay in the folder."""
    out = trial.folder / "out"
    repro = [trial.batch.gputrack, "repro", "--keep-work", "-o", out]
    trial.run([*repro, *arguments], "repro", **variables)
    code, summary = (out / "repro.c").read_text(), json.loads((out / "repro.json").read_text())
    trial.figures += [f"{len(code.splitlines())} lines", f"alone {summary['growth']}"]
    trial.expect(len(code.splitlines()) <= MOST_LINES, f"it should have {MOST_LINES} lines at most")
    trial.expect("confidential" not in code, "it should not name the program's kernel")
    # Its measure of the device also counts the other cases that run meanwhile.
    if summary["resource"] == "host":
        trial.expect(summary["growth"], "it should measure its own growth")
    trial.measure("the program's rate", summary["program_per_call"], rate)
    report = trial.watch([out / "repro", CYCLES], True, (), **variables)
    found = {"api": api, "resource": summary["resource"], "verdict": "growing", "owner": "library"}
    trial.measure(api, report.total("per_call", **found), rate)


def all_reduce(options: Sequence[str], arguments: Sequence[str], trial: Trial) -> None:
    command = [*options, "--", sys.executable, PROGRAMS / "all_reduce.py", *arguments]
    reproduces(trial, command, "ncclAllReduce", 160, NCCL_SOCKET_IFNAME="lo")


def layer(library: str, folder: Path) -> Path:
    """Builds a library of the same family, with every function that the tables have."""
    rows = "".join(table.read_text() for table in (PROJECT / "src/repro/table").glob("*.txt"))
    names = re.findall(rf"^\w+ ({PREFIXES[library]}[A-Z]\w*)\(", rows, re.MULTILINE)
    real, name = find(f"lib{library}.so*"), f"lib{library}.so.99"
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{name},--no-as-needed,--allow-shlib-undefined"]
    if real.parent.name != "stubs":
        flags.append(f"-Wl,-rpath,{real.parent}")
    functions = "-DFUNCTIONS=" + " ".join(f"PASS_ON({name})" for name in names)
    return compile_c(folder / name, *flags, functions, PROGRAMS / "lossy_layer.c", real, "-ldl")


def planted(
    start: str, cycle: str, api: str, trial: Trial, on_device: bool = False, static: str = ""
) -> None:
    """`static` has the compiler's flags for a program with the runtime inside it."""
    shared = [library for library in PREFIXES if not (static and library == "cudart")]
    layers: list[object] = [layer(library, trial.folder) for library in shared]
    if static:
        layers += [static, find("libcudart_static.a"), "-ldl", "-lrt"]
    headers = [f"-isystem{find('cuda.h').parent}", f"-idirafter{find('cufft.h').parent}"]
    linking = f"-Wl,-rpath,{trial.folder},--allow-shlib-undefined"
    source = PROGRAMS / "repro_cycles.c"
    program = compile_c(trial.folder / "cycles", "-Wno-error", *headers, source, linking, *layers)
    variables = {"LOSES_IN": api} | ({"LOSES_DEVICE": "1"} if on_device else {})
    command = ["--", program, f"{start}:1", f"{cycle}:{CYCLES}"]
    reproduces(trial, command, api, 2 << 20 if on_device else 96, **variables)


def cases() -> Iterator[Case]:
    yield Case("repro_torch", partial(all_reduce, [], ["3000", "wait"]))
    yield Case("repro_torch_no_wait", partial(all_reduce, ["--api", "ncclAllReduce"], ["300"]))
    for name, flag in [("static", "-g"), ("stripped", "-s")]:
        transform = partial(planted, "runtime", "transform", "cufftExecC2C", static=flag)
        yield Case(f"repro_{name}_runtime", transform)
    for start, cycle, api in [
        ("runtime", "graph", "cudaGraphLaunch"),
        ("runtime", "texture", "cudaCreateTextureObject"),
        ("runtime", "pool", "cudaMallocFromPoolAsync"),
        ("runtime", "mipmap", "cudaGetMipmappedArrayLevel"),
        ("driver", "module", "cuModuleUnload"),
        ("driver", "mapping", "cuMemSetAccess"),
    ]:
        yield Case(f"repro_{cycle}", partial(planted, start, cycle, api))
    yield Case("repro_copy", partial(planted, "runtime", "copy", "cudaMemcpyAsync", on_device=True))
