"""The CUDA runtime, the driver and the maths libraries, through cycles.cu."""

import re

import pytest
from lab import MIB, about, assert_nothing_grows
from toolkit import Build, tool

either_runtime = pytest.mark.parametrize("cudart", ["static", "shared"])

# Each cycle's library, and how often to run it. New contexts are slow.
CLEAN = {
    "device_reset": (None, 24),
    "context": ("cuda", 24),
    "module": ("cuda", 100),
    "stream": (None, 300),
    "graph": (None, 300),
    "device_memory": (None, 200),
    "pinned_memory": (None, 100),
    "cublas": ("cublas", 60),
    "cusolver": ("cusolver", 60),
    "cusparse": ("cusparse", 60),
    "curand": ("curand", 60),
}

# Each cycle's library, the API that keeps, and each resource's amount and blocks per call.
PLAN = {"handle": (1, None), "host": (196_000, 177), "device": (2_916_768, 3)}
BUGS = {
    "forget_plan": ("cufft", "cufftPlanMany", PLAN),
    "overwrite_plan": ("cufft", "cufftCreate", {"handle": (1, None), "host": (6320, 1)}),
    "forget_event": (None, "cudaEventCreate", {"handle": (1, None), "host": (552, 3)}),
    "forget_malloc": (None, "cudaMalloc", {"device": (MIB, 1)}),
    "forget_pinned": (None, "cudaMallocHost", {"pinned": (65536, 1)}),
    "forget_managed": (None, "cudaMallocManaged", {"managed": (4096, 1)}),
    "forget_async": (None, "cudaMallocAsync", {"device": (MIB, 1)}),
}


def assert_starts_up_once(report, api):
    assert report.calls(api) == 100
    assert report.total("one_time", resource="host") == about(23_500_000, 0.15)
    assert report.findings(api=api, kind="call", resource="host", verdict="one-time")
    assert not report.findings(verdict="growing")


def assert_finds(report, bug):
    library, api, rates = BUGS[bug]
    for resource, (amount, blocks) in rates.items():
        # The host figures move a little between releases; the others are what was asked for.
        tolerance = 0.05 if resource == "host" else 0.0
        key = {"api": api, "resource": resource, "verdict": "growing"}
        if resource == "handle":
            # A forgotten plan also holds the modules that cuFFT loaded for it.
            key["handle_type"] = "plan" if library else "event"
        else:
            assert report.total("blocks_per_call", **key) == about(blocks, tolerance), resource
        assert report.total("per_call", **key) == about(amount, tolerance), resource
    assert {finding["owner"] for finding in report.findings(verdict="growing")} == {"application"}


@pytest.mark.parametrize("cycle", CLEAN)
@either_runtime
def test_clean(lab, cycles, cycle, cudart):
    library, count = CLEAN[cycle]
    assert_nothing_grows(lab.watch(cycles(Build(cudart, library), cycle, count)))


@either_runtime
def test_free_null(lab, cycles, cudart):
    assert_starts_up_once(lab.watch(cycles(Build(cudart), "free_null", 100)), "cudaFree")


def test_free_null_through_run(lab, cycles):
    assert_starts_up_once(lab.watch(cycles(Build(), "free_null", 100), run_options=[]), "cudaFree")


@pytest.mark.parametrize("points", [1024, 10007])
@either_runtime
def test_plan(lab, cycles, points, cudart):
    report = lab.watch(cycles(Build(cudart, "cufft"), f"plan_{points}", 100))
    assert_starts_up_once(report, "cufftPlanMany")


@pytest.mark.parametrize("bug", BUGS)
@either_runtime
def test_bug(lab, cycles, bug, cudart):
    assert_finds(lab.watch(cycles(Build(cudart, BUGS[bug][0]), bug, 100)), bug)


def test_static_cufft(lab, cycles):
    build = Build(library="cufft", static_library=True)
    assert_finds(lab.watch(cycles(build, "forget_plan", 100)), "forget_plan")


@pytest.mark.parametrize(
    ("build", "variables"),
    [(Build(stripped=True), {}), (Build(), {"GPUTRACK_NO_PATCH": "1"})],
    ids=["stripped", "no_patch"],
)
def test_falls_back_to_driver_names(lab, cycles, build, variables):
    report = lab.watch(cycles(build, "forget_event", 100), **variables)
    events = report.total("per_call", api="cuEventCreate", resource="handle", owner="application")
    assert events == about(1)
    assert not report.calls("cudaEventCreate")
    assert "driver-names" in report.warnings()


@pytest.mark.parametrize("bug", ["forget_plan", "forget_malloc"])
def test_agrees_with_sanitizer(lab, cycles, bug):
    command = cycles(Build(library=BUGS[bug][0]), bug, 30)
    sanitizer = [tool("compute-sanitizer"), "--leak-check", "full"]
    output = lab.run([*sanitizer, *command, "reset"], "sanitizer")
    summary = re.search(r"LEAK SUMMARY: ([\d,]+) bytes", output)
    assert summary, output[-200:]
    findings = lab.watch(command).findings(resource="device")
    kept = sum(row["per_call"] * row["calls"] + row["one_time"] for row in findings)
    assert kept == about(int(summary[1].replace(",", "")))
