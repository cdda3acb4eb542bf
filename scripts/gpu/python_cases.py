"""The cases that run under Python: PyTorch, CuPy, JAX, cuda.core, and NVIDIA's OpenCL."""

import ctypes.util
import importlib.util
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from report import Report
from toolkit import PROGRAMS, Missing, find
from trial import Case, Trial


def same_as_native(
    workload: str, check: Callable[[Trial, Report], None], trial: Trial, preload: bool = True
) -> None:
    for package in ["cuda", "cuda.core"] if "cuda_core" in workload else workload.split("_")[:1]:
        if not importlib.util.find_spec(package):
            raise Missing(f"no {package}")
    command = [sys.executable, PROGRAMS / "frameworks.py", workload]
    with tempfile.TemporaryDirectory() as caches, ThreadPoolExecutor() as background:

        def variables(run: str) -> dict[str, str]:
            # Separate caches, so that both runs compile their kernels.
            cache = f"{caches}/{run}"
            folders = {"TORCHINDUCTOR_CACHE_DIR": cache, "CUPY_CACHE_DIR": cache}
            return folders | {"TORCHINDUCTOR_COMPILE_THREADS": "2", "NCCL_SOCKET_IFNAME": "lo"}

        native = background.submit(trial.run, command, "native", **variables("native"))
        report = trial.watch(command, preload, **variables("watched"))
        results = [output.split()[-1] for output in (native.result(), trial.watched_output)]
    trial.expect(results[0] == results[1], f"the results differ: {results}")
    check(trial, report)


def only_counted(trial: Trial, report: Report) -> None:
    """The profiler keeps a record of every call, so growth under it is real."""
    growing = len(report.findings(verdict="growing"))
    trial.figures.append(f"{report.calls():,} calls, {growing} growing")


def nccl_leaks(trial: Trial, report: Report) -> None:
    key = {"api": "ncclAllReduce", "resource": "host", "owner": "library"}
    trial.measure("ncclAllReduce host", report.total("per_call", **key), 160)
    trial.measure("blocks", report.total("blocks_per_call", **key), 1)
    trial.expect(len(report.findings(verdict="growing")) == 1, "nothing else should grow")


def plans_level_off(trial: Trial, report: Report) -> None:
    plans = report.findings(library="cufft", handle_type="plan", verdict="levelled-off")
    most = max((kept for finding in plans for _, kept in finding["curve"]), default=0)
    trial.measure("plans level off at", most, 16)


def links_cleanly(trial: Trial, report: Report) -> None:
    trial.measure("nvJitLinkCreate calls", report.calls("nvJitLinkCreate"), 40)
    trial.expect("driver-names" not in report.warnings(), "the bindings are no runtime")
    trial.nothing_grows(report)


def opencl(mode: str, trial: Trial) -> None:
    loader = ctypes.util.find_library("OpenCL") or find("libOpenCL.so*")
    vendors = trial.folder / "vendors"
    vendors.mkdir()
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    command = [sys.executable, PROGRAMS / "opencl_cycles.py", loader, mode]
    # The Khronos loader wants the final slash.
    variables = {"OCL_ICD_VENDORS": f"{vendors}/"}
    if mode == "probe":
        trial.figures.append(trial.run(command, "native", **variables))
    else:
        trial.nothing_grows(trial.watch(command, True, **variables))


def cases() -> Iterator[Case]:
    checks: dict[str, Callable[[Trial, Report], None]] = {
        "torch_compile": Trial.nothing_grows,
        "torch_plan_cache": plans_level_off,
        "torch_all_reduce": nccl_leaks,
        "torch_training": Trial.nothing_grows,
        "torch_dataloader": Trial.nothing_grows,
        "torch_cudnn": Trial.nothing_grows,
        "torch_resnet": Trial.nothing_grows,
        "torch_transformer": Trial.nothing_grows,
        "torch_training_once": Trial.nothing_grows,
        "torch_resnet_once": Trial.nothing_grows,
        "torch_transformer_once": Trial.nothing_grows,
        "torch_changing_shapes": Trial.nothing_grows,
        "cuda_core_linking": links_cleanly,
        "jax_training": Trial.nothing_grows,
        "cupy_linear_algebra": Trial.nothing_grows,
        "torch_profiler": only_counted,
        "jax_fft": Trial.nothing_grows,
        "cupy_fft": Trial.nothing_grows,
    }
    for workload, check in checks.items():
        yield Case(workload, partial(same_as_native, workload, check))
    through_run = partial(same_as_native, "torch_training", Trial.nothing_grows, preload=False)
    yield Case("torch_training-run", through_run)
    yield Case("clean_opencl", partial(opencl, "clean"))
    yield Case("probe_opencl_event", partial(opencl, "probe"))
