"""Whose growth it is: duties other than destroying a handle, and libraries beside the maths ones."""

import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from python_cases import same_as_native
from report import Report
from toolkit import Build, Missing
from trial import Case, Trial

MIB = 1 << 20
SAME_OUTPUT = "the output should be the same without the shim"


@dataclass
class Growth:
    """A cycle that keeps `rates` of each resource or handle type for each call of an API whose
    name starts with `api`."""

    cycle: str
    api: str
    rates: dict[str, int]
    build: Build = field(default_factory=Build)
    owner: str = "application"
    count: int = 100
    evidence: str = ""

    def check(self, trial: Trial) -> None:
        report = trial.watch(trial.cycles(self.cycle, self.count), NCCL_SOCKET_IFNAME="lo")
        growing = report.findings(verdict="growing")
        owned = [row for row in growing if row["owner"] == self.owner]
        for what, rate in self.rates.items():
            found = [
                row
                for row in owned
                if row["api"].startswith(self.api) and what in (row["resource"], row["handle_type"])
            ]
            trial.measure(what, sum(row["per_call"] for row in found), rate)
        said = any(self.evidence in row["evidence"] for row in owned)
        trial.expect(said, f"a finding of owner {self.owner} should say '{self.evidence}'")
        blamed = {row["owner"] for row in growing} - {self.owner, "unknown"}
        trial.expect(not blamed, f"nothing should be put on the {' or '.join(blamed)}")


@dataclass
class Twin:
    """A cycle that meets its duties, calls `api`, and prints what it does without the shim."""

    cycle: str
    api: str
    build: Build = field(default_factory=Build)
    count: int = 100

    def check(self, trial: Trial) -> None:
        command = trial.cycles(self.cycle, self.count)
        report = trial.watch(command, NCCL_SOCKET_IFNAME="lo")
        trial.nothing_grows(report)
        trial.expect(report.calls(self.api) >= self.count, f"{self.api} should be watched")
        if trial.watched_output:
            same = trial.run(command) == trial.watched_output
            trial.expect(same, SAME_OUTPUT)


def using(library: str) -> Build:
    return Build(library=library)


GRAPH_MEMORY = {"device": 8 * MIB}
NPP_ADD = "nppiAddC_8u_C1RSfs_Ctx"
EXPORT = "cuMemExportToShareableHandle"
CASES: dict[str, Growth | Twin] = {
    "users_line": Growth("forget_floats", "cudaMalloc", {"device": MIB}, evidence="at cycles.cu:"),
    "graph_memory": Growth(
        "forget_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY, evidence="100 device allocations"
    ),
    "graph_memory-shared": Growth(
        "forget_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY, Build("shared")
    ),
    "graph_memory-forked": Growth("forget_forked_graph_memory", "cudaGraphLaunch", GRAPH_MEMORY),
    "graph_memory-node": Growth("forget_allocation_node", "cudaGraphLaunch", GRAPH_MEMORY),
    "graph_memory-twin": Twin("graph_memory_freed_after", "cudaGraphLaunch"),
    "graph_memory-twin_inside": Twin("graph_memory_freed_inside", "cudaGraphLaunch"),
    "graph_memory-twin_another": Twin("graph_memory_freed_by_another", "cudaGraphLaunch"),
    "nodes": Growth("forget_nodes", "cudaGraphAddEmptyNode", {"node": 1}),
    "nodes-twin": Twin("nodes", "cudaGraphAddEmptyNode"),
    "export": Growth("forget_export", EXPORT, {"fd": 1}, using("cuda")),
    "export-twin": Twin("export_closed", EXPORT, using("cuda")),
    "split": Growth("forget_split", "ncclCommSplit", {"communicator": 1}, using("nccl"), count=24),
    "split-twin": Twin("split", "ncclCommSplit", using("nccl"), count=24),
    "npp_threads": Growth(
        "npp_add_on_new_thread", NPP_ADD, {"stream": 3, "event": 3}, using("nppial"), "library"
    ),
    "npp_threads-static": Growth(
        "npp_add_on_new_thread",
        "cudaEventCreate",
        {"event": 1},
        Build(library="nppial", static_library=True),
        "unknown",
        evidence="NPP",
    ),
    "npp_threads-twin": Twin("npp_add", NPP_ADD, using("nppial")),
    # 64 rows, which NPP pads from 1,024 to 1,536 bytes.
    "npp_image": Growth("forget_npp_image", "nppiMalloc_8u_C1", {"device": 98304}, using("nppisu")),
    "npp_image-twin": Twin("npp_image", "nppiFree", using("nppisu")),
    "nvjpeg": Growth(
        "forget_jpeg_state", "nvjpegEncoderStateCreate", {"state": 1}, using("nvjpeg"), count=40
    ),
    "nvjpeg-static": Growth(
        "forget_jpeg_state",
        "cuda",
        {},
        Build(library="nvjpeg", static_library=True),
        "unknown",
        count=40,
        evidence="nvJPEG",
    ),
    "nvjpeg-twin": Twin("jpeg", "nvjpegEncodeImage", using("nvjpeg"), count=40),
    "nvml": Growth("forget_event_set", "nvmlEventSetCreate", {"event set": 1}, using("nvidia-ml")),
    "nvml-twin": Twin("event_set", "nvmlDeviceGetMemoryInfo", using("nvidia-ml")),
    "nvdec": Growth(
        "forget_decoder", "cuvidCreateDecoder", {"decoder": 1}, using("nvcuvid"), count=24
    ),
    "nvdec-twin": Twin("decoder", "cuvidCreateDecoder", using("nvcuvid"), count=24),
    "nvenc-twin": Twin("encoder", "nvEncOpenEncodeSessionEx", using("nvidia-encode"), count=3),
    "cutensor": Growth(
        "forget_tensor", "cutensorCreateTensorDescriptor", {"descriptor": 1}, using("cutensor")
    ),
    "cutensor-twin": Twin("tensor", "cutensorCreateTensorDescriptor", using("cutensor")),
}


def listing_gpus(trial: Trial) -> None:
    """A script that runs nvidia-smi passes the shim on to it, and reads all that it prints."""
    command = [
        "sh",
        "-c",
        "nvidia-smi -L 2>&1; nvidia-smi -q 2>&1 >/dev/null; nvidia-smi >/dev/null",
    ]
    variables = {"LD_PRELOAD": str(trial.batch.shim), "GPUTRACK_OUT": str(trial.folder)}
    same = trial.run(command) == trial.run(command, "watched", **variables)
    trial.expect(same, SAME_OUTPUT)
    trial.expect(not list(trial.folder.glob("gputrack.*")), "it should leave no report")


def tensorrt_runtimes(trial: Trial) -> None:
    """The lean runtime is the only part of TensorRT that is small."""
    package = "tensorrt_lean_bindings"
    if not importlib.util.find_spec(package):
        raise Missing(f"no {package}")
    script = f"import {package} as t\nfor _ in range(100): print(bool(t.Runtime(t.Logger())))"
    command = [sys.executable, "-c", script]
    report = trial.watch(command)
    trial.nothing_grows(report)
    trial.measure("runtimes", report.calls("createInferRuntime_INTERNAL"), 100)
    trial.expect(trial.run(command) == trial.watched_output, SAME_OUTPUT)


def decodes_cleanly(trial: Trial, report: Report) -> None:
    trial.nothing_grows(report)
    unseen = {"nvjpeg", "nvml"} - {row["library"] for row in report.fields["apis"]}
    trial.expect(not unseen, f"{' and '.join(unseen)} should be watched")


def cases() -> Iterator[Case]:
    yield Case("owner_torch_jpeg", partial(same_as_native, "torch_jpeg", decodes_cleanly))
    yield Case("owner_tensorrt", tensorrt_runtimes)
    yield Case("owner_nvidia_smi", listing_gpus)
    for name, case in CASES.items():
        yield Case(f"owner_{name}", case.check, case.build)
