"""Whose growth it is: duties other than destroying a handle, and libraries beside the maths ones."""

import sys
from dataclasses import dataclass

import pytest
from commands import shim_of
from lab import MIB, about, assert_nothing_grows, needs
from toolkit import Build

PLAIN = Build()


@dataclass
class Case:
    """A cycle that keeps `rates` of each resource or handle type for each call of an API whose
    name starts with `api`."""

    cycle: str
    api: str
    rates: dict[str, int]
    build: Build = PLAIN
    owner: str = "application"
    count: int = 100
    evidence: str = ""


def using(library, static=False):
    return Build(library=library, static_library=static)


GRAPH_MEMORY = {"device": 8 * MIB}
NPP_ADD = "nppiAddC_8u_C1RSfs_Ctx"
EXPORT = "cuMemExportToShareableHandle"
GROWING = {
    "users_line": Case("forget_floats", "cudaMalloc", {"device": MIB}, evidence="at cycles.cu:"),
    "graph_memory": Case(
        "forget_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY, evidence="100 device allocations"
    ),
    "graph_memory-shared": Case(
        "forget_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY, Build("shared")
    ),
    "graph_memory-forked": Case("forget_forked_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY),
    "graph_memory-node": Case("forget_allocation_node", "cudaGraphLaunch", GRAPH_MEMORY),
    "nodes": Case("forget_nodes", "cudaGraphAddEmptyNode", {"node": 1}),
    "export": Case("forget_export", EXPORT, {"fd": 1}, using("cuda")),
    "split": Case("forget_split", "ncclCommSplit", {"communicator": 1}, using("nccl"), count=24),
    "npp_threads": Case(
        "npp_add_on_new_thread", NPP_ADD, {"stream": 3, "event": 3}, using("nppial"), "library"
    ),
    "npp_threads-static": Case(
        "npp_add_on_new_thread",
        "cudaEventCreate",
        {"event": 1},
        using("nppial", static=True),
        "unknown",
        evidence="NPP",
    ),
    # 64 rows, which NPP pads from 1,024 to 1,536 bytes.
    "npp_image": Case("forget_npp_image", "nppiMalloc_8u_C1", {"device": 98304}, using("nppisu")),
    "nvjpeg": Case(
        "forget_jpeg_state", "nvjpegEncoderStateCreate", {"state": 1}, using("nvjpeg"), count=40
    ),
    "nvjpeg-static": Case(
        "forget_jpeg_state",
        "cuda",
        {},
        using("nvjpeg", static=True),
        "unknown",
        count=40,
        evidence="nvJPEG",
    ),
    "nvml": Case("forget_event_set", "nvmlEventSetCreate", {"event set": 1}, using("nvidia-ml")),
    "nvdec": Case(
        "forget_decoder", "cuvidCreateDecoder", {"decoder": 1}, using("nvcuvid"), count=24
    ),
    "cutensor": Case(
        "forget_tensor", "cutensorCreateTensorDescriptor", {"descriptor": 1}, using("cutensor")
    ),
}

# The cycles that meet their duties: an API that each calls, its library, and how often to run it.
HEALTHY = {
    "graph_memory_freed_after": ("cudaGraphLaunch", None, 100),
    "graph_memory_freed_inside": ("cudaGraphLaunch", None, 100),
    "graph_memory_freed_by_another": ("cudaGraphLaunch", None, 100),
    "nodes": ("cudaGraphAddEmptyNode", None, 100),
    "export_closed": (EXPORT, "cuda", 100),
    "split": ("ncclCommSplit", "nccl", 24),
    "npp_add": (NPP_ADD, "nppial", 100),
    "npp_image": ("nppiFree", "nppisu", 100),
    "jpeg": ("nvjpegEncodeImage", "nvjpeg", 40),
    "event_set": ("nvmlDeviceGetMemoryInfo", "nvidia-ml", 100),
    "decoder": ("cuvidCreateDecoder", "nvcuvid", 24),
    "encoder": ("nvEncOpenEncodeSessionEx", "nvidia-encode", 3),
    "tensor": ("cutensorCreateTensorDescriptor", "cutensor", 100),
}


@pytest.mark.parametrize("case", GROWING.values(), ids=GROWING)
def test_growing(lab, cycles, case):
    report = lab.watch(cycles(case.build, case.cycle, case.count))
    owned = report.findings(verdict="growing", owner=case.owner)
    for what, rate in case.rates.items():
        found = [
            row["per_call"]
            for row in owned
            if row["api"].startswith(case.api) and what in (row["resource"], row["handle_type"])
        ]
        assert sum(found) == about(rate), what
    assert any(case.evidence in row["evidence"] for row in owned)
    assert {row["owner"] for row in report.findings(verdict="growing")} <= {case.owner, "unknown"}


@pytest.mark.parametrize("cycle", HEALTHY)
def test_healthy(lab, cycles, cycle):
    api, library, count = HEALTHY[cycle]
    command = cycles(using(library), cycle, count)
    report = lab.watch(command)
    assert_nothing_grows(report)
    assert report.calls(api) >= count
    if lab.output:
        assert lab.output == lab.run(command)


def test_nvidia_smi(lab):
    """A script that runs nvidia-smi passes the shim on to it, and reads all that it prints."""
    script = "nvidia-smi -L 2>&1; nvidia-smi -q 2>&1 >/dev/null; nvidia-smi >/dev/null"
    command = ["sh", "-c", script]
    variables = {"LD_PRELOAD": str(shim_of(lab.gputrack)), "GPUTRACK_OUT": str(lab.folder)}
    assert lab.run(command) == lab.run(command, "watched", **variables)
    assert not list(lab.folder.glob("gputrack.*"))


def test_tensorrt(lab):
    """The lean runtime is the only part of TensorRT that is small."""
    needs(package := "tensorrt_lean_bindings")
    script = f"import {package} as t\nfor _ in range(100): print(bool(t.Runtime(t.Logger())))"
    command = [sys.executable, "-c", script]
    report = lab.watch(command)
    assert_nothing_grows(report)
    assert report.calls("createInferRuntime_INTERNAL") == 100
    assert lab.output == lab.run(command)
