"""The cases that run cycles.cu, and the answers seen with driver 580 and CUDA 13.0."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import owner_cases
from toolkit import Build, tool
from trial import Case, Failed, Trial

START_UP = 23_500_000
MIB = 1 << 20

# The cycle, its library, and how often to run it. New contexts are slow.
CLEAN_CYCLES = [
    ("device_reset", None, 24),
    ("context", "cuda", 24),
    ("module", "cuda", 100),
    ("stream", None, 300),
    ("graph", None, 300),
    ("device_memory", None, 200),
    ("pinned_memory", None, 100),
    ("cublas", "cublas", 60),
    ("cusolver", "cusolver", 60),
    ("cusparse", "cusparse", 60),
    ("curand", "curand", 60),
]

PROBES = [
    ("pool_caches", None),
    ("graph_destroy_frees", None),
    ("async_after_reset", None),
    ("plan_values", "cufft"),
    ("failed_plan", "cufft"),
    ("plan_after_reset", "cufft"),
    ("cublas_after_reset", "cublas"),
    ("nccl_in_progress", "nccl"),
]


@dataclass
class Bug:
    """A cycle that forgets something, and each resource's amount and blocks per call of `api`."""

    cycle: str
    library: str | None
    api: str
    rates: dict[str, tuple[int, int]]

    def check(self, trial: Trial) -> None:
        report = trial.watch(trial.cycles(self.cycle, 100))
        for resource, (amount, blocks) in self.rates.items():
            # The host figures move a little between releases; the others are what was asked for.
            tolerance = 0.05 if resource == "host" else 0.0
            key = {"api": self.api, "resource": resource, "verdict": "growing"}
            if resource == "handle":
                # A forgotten plan also holds the modules that cuFFT loaded for it.
                key["handle_type"] = "event" if self.library is None else "plan"
            trial.measure(resource, report.total("per_call", **key), amount, tolerance)
            if resource != "handle":
                trial.measure("blocks", report.total("blocks_per_call", **key), blocks, tolerance)
        owners = {finding["owner"] for finding in report.findings(verdict="growing")}
        trial.expect(owners == {"application"}, "all growth should be the application's")


PLAN_RATES = {"handle": (1, 1), "host": (196_000, 177), "device": (2_916_768, 3)}
FORGOTTEN_PLAN = Bug("forget_plan", "cufft", "cufftPlanMany", PLAN_RATES)
BUGS = [
    FORGOTTEN_PLAN,
    Bug("overwrite_plan", "cufft", "cufftCreate", {"handle": (1, 1), "host": (6320, 1)}),
    Bug("forget_event", None, "cudaEventCreate", {"handle": (1, 1), "host": (552, 3)}),
    Bug("forget_malloc", None, "cudaMalloc", {"device": (MIB, 1)}),
    Bug("forget_pinned", None, "cudaMallocHost", {"pinned": (65536, 1)}),
    Bug("forget_managed", None, "cudaMallocManaged", {"managed": (4096, 1)}),
    Bug("forget_async", None, "cudaMallocAsync", {"device": (MIB, 1)}),
]


def starts_up_once(cycle: str, api: str, trial: Trial, preload: bool = True) -> None:
    report = trial.watch(trial.cycles(cycle, 100), preload)
    trial.measure(f"{api} calls", report.calls(api), 100)
    trial.measure("host once", report.total("one_time", resource="host"), START_UP, 0.15)
    once = report.findings(api=api, kind="call", resource="host", verdict="one-time")
    trial.expect(once, f"{api} should be one-time")
    trial.expect(not report.findings(verdict="growing"), "nothing should grow")


def clean(cycle: str, count: int, trial: Trial) -> None:
    trial.nothing_grows(trial.watch(trial.cycles(cycle, count)))


def falls_back_to_driver_names(trial: Trial, **variables: str) -> None:
    report = trial.watch(trial.cycles("forget_event", 100), True, **variables)
    events = report.total("per_call", api="cuEventCreate", resource="handle", owner="application")
    trial.measure("cuEventCreate handles", events, 1)
    trial.expect(not report.calls("cudaEventCreate"), "the runtime should not be patched")
    trial.expect("driver-names" in report.warnings(), "the report should say driver-names")


def agrees_with_sanitizer(cycle: str, trial: Trial) -> None:
    command = trial.cycles(cycle, 30)
    sanitizer = [tool("compute-sanitizer"), "--leak-check", "full"]
    output = trial.run([*sanitizer, *command, "reset"], "sanitizer")
    if not (summary := re.search(r"LEAK SUMMARY: ([\d,]+) bytes", output)):
        raise Failed(f"compute-sanitizer gave no summary: {output[-200:]}")
    leaked = int(summary[1].replace(",", ""))
    trial.figures.append(f"compute-sanitizer {leaked:,}")
    findings = trial.watch(command).findings(resource="device")
    kept = sum(row["per_call"] * row["calls"] + row["one_time"] for row in findings)
    trial.measure("gputrack", kept, leaked)


def probe(name: str, trial: Trial) -> None:
    trial.figures.append(trial.run(trial.cycles(f"probe_{name}", 1), NCCL_SOCKET_IFNAME="lo"))


def cases() -> Iterator[Case]:
    def both(name: str, library: str | None, check: Callable[[Trial], None]) -> Iterator[Case]:
        for cudart in ["static", "shared"]:
            yield Case(f"{name}-{cudart}", check, Build(cudart, library))

    for cycle, library, count in CLEAN_CYCLES:
        yield from both(f"clean_{cycle}", library, partial(clean, cycle, count))
    free_null = partial(starts_up_once, "free_null", "cudaFree")
    yield from both("free_null", None, free_null)
    yield Case("free_null-run", partial(free_null, preload=False), Build())
    for cycle in ["plan_1024", "plan_10007"]:
        yield from both(cycle, "cufft", partial(starts_up_once, cycle, "cufftPlanMany"))
    for bug in BUGS:
        yield from both(bug.cycle, bug.library, bug.check)

    archive = Build(library="cufft", static_library=True)
    yield Case("forget_plan-static_cufft", FORGOTTEN_PLAN.check, archive)
    yield Case("forget_event-stripped", falls_back_to_driver_names, Build(stripped=True))
    no_patch = partial(falls_back_to_driver_names, GPUTRACK_NO_PATCH="1")
    yield Case("forget_event-no_patch", no_patch, Build())
    for cycle, library in [("forget_plan", "cufft"), ("forget_malloc", None)]:
        check = partial(agrees_with_sanitizer, cycle)
        yield Case(f"{cycle}-sanitizer", check, Build(library=library))
    for name, library in PROBES:
        yield Case(f"probe_{name}", partial(probe, name), Build(library=library))
    yield from owner_cases.cases()
