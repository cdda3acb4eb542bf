"""What lies beyond GPU calls: tensors, pools, the heap between calls, and the driver."""

import re
import sys
from pathlib import Path

import pytest
from c_compiler import PROJECT
from lab import MIB, about, needs
from toolkit import PROGRAMS

JOBS = PROJECT / "scripts" / "corpus" / "programs"


def run_job(lab, framework, job, *options):
    needs(framework)
    command = [sys.executable, "-B", JOBS / f"{framework}_jobs.py", job, "leak"]
    report = lab.watch(command, options, PYTHONPATH=str(PROGRAMS))
    account = report.fields["account"]
    for side in account["host"], account["device"]:
        assert side["unexplained"] < 0.1 * max(side["rose"], 1), side
    assert account["device_source"], "NVML should have told the device's total"
    return report


def first(findings):
    assert findings, "something should be growing"
    return findings[0]


def only_cause(report):
    (cause,) = (it for it in report.findings(verdict="growing") if not it["caused_by"])
    return cause


def blamed_line(finding, file="_jobs.py"):
    frames = finding["stacks"][0].get("python", [])
    own = next((frame for frame in frames if frame["file"].endswith(file)), None)
    return Path(own["file"]).read_text().splitlines()[own["line"] - 1] if own else "no line"


def test_graphs_on_the_host(lab):
    growing = run_job(lab, "torch", "summed_losses").outside("growing")
    assert "loss = model(" in blamed_line(first(growing))


@pytest.mark.parametrize(
    ("job", "per_step", "line"),
    [("outputs", MIB, "keep_if_leaking(model("), ("losses", 512, "loss = model(")],
    ids=["outputs", "losses"],
)
def test_held_tensors(lab, job, per_step, line):
    report = run_job(lab, "torch", job)
    finding = first(report.findings(verdict="growing"))
    assert finding["api"] == "torch.Tensor"
    assert finding["per_call"] == about(per_step)
    assert line in blamed_line(finding)
    assert report.fields["pools"][0]["in_use"] == int(lab.output)


def test_reserve(lab):
    report = run_job(lab, "torch", "ever_larger")
    assert report.fields["pools"]
    assert "expandable_segments" in first(report.findings(verdict="growing"))["remedy"]
    assert not report.findings(verdict="growing", owner="application")


@pytest.mark.parametrize(("framework", "api"), [("jax", "jax.Array"), ("cupy", "cupy.ndarray")])
def test_arrays_in_a_pool(lab, framework, api):
    finding = only_cause(run_job(lab, framework, "arrays"))
    assert (finding["api"], finding["owner"]) == (api, "application")
    assert finding["total_bytes"] == about(300 * MIB, 0.05)
    assert "keep_if_leaking(" in blamed_line(finding)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("variant", ["healthy", "leak"])
@pytest.mark.parametrize("job", ["cupy_views", "cupy_private_pool", "jax_results"])
def test_pools_own_counters(lab, job, variant, threads):
    needs(job.split("_")[0])
    command = [sys.executable, PROGRAMS / "pooled_arrays.py", job, variant, threads]
    report = lab.watch(command, [], XLA_PYTHON_CLIENT_MEM_FRACTION=".03")
    if variant == "healthy":
        assert not report.findings(verdict="growing")
        return
    in_use, reserved = map(int, lab.output.split())
    pool, finding = report.fields["pools"][0], only_cause(report)
    assert (pool["in_use"], pool["reserved"]) == (about(in_use, 0.01), about(reserved, 0.01))
    assert "made here" in blamed_line(finding, "pooled_arrays.py")
    assert not finding["regions"]


@pytest.mark.parametrize(
    ("job", "compiler"),
    [("jax_shapes", "JAX"), ("numba_closures", "Numba"), ("torch_static_shapes", "torch.compile")],
)
@pytest.mark.parametrize("variant", ["healthy", "leak"])
def test_compiling_again_and_again(lab, job, compiler, variant):
    needs(job.split("_")[0])
    command = [sys.executable, PROGRAMS / "recompiling.py", job, variant]
    report = lab.watch(command, [], XLA_PYTHON_CLIENT_MEM_FRACTION=".03")
    if variant == "healthy":
        assert not report.findings(verdict="growing") + report.outside("growing")
        return
    finding = only_cause(report)
    assert finding["compiler"] == compiler
    assert "compiles here" in blamed_line(finding, "recompiling.py")


# JAX maps each array by itself, in pages of 2 MiB.
@pytest.mark.parametrize(("framework", "mib"), [("jax", 600), ("cupy", 300)])
def test_arrays_without_pool(lab, framework, mib):
    finding = first(run_job(lab, framework, "arrays", "--no-pools").findings(verdict="growing"))
    assert finding["owner"] == "application"
    assert round(finding["total_bytes"] / MIB) == about(mib, 0.05)
    assert "keep_if_leaking(" in blamed_line(finding)


def test_drivers_local_memory(lab):
    report = run_job(lab, "cupy", "local_memory")
    assert report.fields["account"]["device"]["driver"] == about(int(lab.output), 0.1)
    assert not report.findings(verdict="growing")
    summary = " ".join((lab.folder / "watched.stderr").read_text().split())
    assert re.search(r"took about .* in cuLaunchKernel < .*local_memory \(cupy_jobs.py", summary)


def test_figures_are_from_before_the_function_returned(lab):
    needs("torch")
    fields = lab.watch([sys.executable, PROGRAMS / "held_in_function.py"], []).fields
    assert fields["pools"][0]["in_use"] == about(300 * MIB, 0.03)
    assert fields["account"]["device"]["pools"] < 30 * MIB
    assert fields["account"]["host"]["outside"] == about(300 * MIB, 0.1)


@pytest.mark.parametrize("kind", ["list", "array", "epochs"])
def test_loader_workers(lab, kind):
    needs("torch")
    report = lab.watch([sys.executable, PROGRAMS / "loaders.py", kind], [])
    assert report.fields["account"]["workers"]
    growing = [entry for entry in report.fields["outside"] if entry.get("in_workers")]
    assert len(growing) == (kind == "list")
    for entry in growing:
        assert entry["bytes"] > 250 * MIB
        assert "copies of the parent's pages" in entry["evidence"]
