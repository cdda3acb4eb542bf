"""The cases for what lies beyond GPU calls: tensors, pools, the heap between calls, the driver."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from report import Report
from toolkit import PROGRAMS, Missing
from trial import Case, Failed, Trial

JOBS = Path(__file__).resolve().parent.parent / "corpus" / "programs"
MIB = 1 << 20


def run_job(trial: Trial, framework: str, job: str, *options: str) -> Report:
    if not importlib.util.find_spec(framework):
        raise Missing(f"no {framework}")
    command = [sys.executable, "-B", JOBS / f"{framework}_jobs.py", job, "leak"]
    report = trial.watch(command, False, options, PYTHONPATH=str(PROGRAMS))
    account = report.fields["account"]
    for side in ["host", "device"]:
        share = account[side]["unexplained"] / max(account[side]["rose"], 1)
        trial.figures.append(f"{side} {share:.1%} unexplained")
        trial.expect(share < 0.1, f"too much of the {side}'s rise is unexplained: {account[side]}")
    trial.expect(account["device_source"], "NVML should have told the device's total")
    return report


def first_growth(report: Report) -> dict[str, Any]:
    if not (growing := report.findings(verdict="growing")):
        raise Failed("a finding should be growing")
    return growing[0]


def expect_line(trial: Trial, growth: dict[str, Any], text: str) -> None:
    frames = growth["stacks"][0].get("python", [])
    own = next((frame for frame in frames if frame["file"].endswith("_jobs.py")), None)
    line = Path(own["file"]).read_text().splitlines()[own["line"] - 1] if own else "no line"
    trial.expect(text in line, f"the line should have {text}, and is {line.strip()}")


def held_tensors(job: str, per_step: int, text: str, trial: Trial) -> None:
    report = run_job(trial, "torch", job)
    finding = first_growth(report)
    trial.expect(finding["api"] == "torch.Tensor", "the tensors should come first")
    trial.measure("per step", finding["per_call"], per_step)
    expect_line(trial, finding, text)
    trial.measure("in use", report.fields["pools"][0]["in_use"], int(trial.watched_output))


def graphs_on_the_host(trial: Trial) -> None:
    growing = run_job(trial, "torch", "summed_losses").outside("growing")
    trial.figures.append(f"{sum(entry['bytes'] for entry in growing) / MIB:.1f} MiB outside")
    if not growing:
        raise Failed("the heap between calls should be growing")
    expect_line(trial, growing[0], "loss = model(")


def reserve(trial: Trial) -> None:
    report = run_job(trial, "torch", "ever_larger")
    pool = report.fields["pools"][0]
    trial.figures.append(f"{pool['in_use']:,} B in use of {pool['reserved']:,}")
    trial.expect("expandable_segments" in first_growth(report)["remedy"], "it needs its remedy")
    blamed = report.findings(verdict="growing", owner="application")
    trial.expect(not blamed, "the application should not be blamed")


def hidden_arrays(framework: str, name: str, trial: Trial) -> None:
    report = run_job(trial, framework, "arrays")
    trial.expect(name in [pool["name"] for pool in report.fields["pools"]], f"{name} is missing")
    for finding in report.findings(verdict="growing", resource="device"):
        trial.expect(name in finding["evidence"], f"{finding['api']} should be put on {name}")


def arrays_without_pool(framework: str, mib: int, trial: Trial) -> None:
    finding = first_growth(run_job(trial, framework, "arrays", "--no-pools"))
    trial.expect(finding["owner"] == "application", "it should be the application's")
    trial.measure("MiB in all", round(finding["total_bytes"] / MIB), mib, 0.05)
    expect_line(trial, finding, "keep_if_leaking(")


def local_memory(trial: Trial) -> None:
    report = run_job(trial, "cupy", "local_memory")
    driver = report.fields["account"]["device"]["driver"]
    trial.measure("the driver holds", driver, int(trial.watched_output), 0.1)
    trial.expect(not report.findings(verdict="growing"), "nothing should grow")


def cases() -> Iterator[Case]:
    checks: dict[str, Callable[[Trial], None]] = {
        "torch_summed_losses": graphs_on_the_host,
        "torch_outputs": partial(held_tensors, "outputs", MIB, "keep_if_leaking(model("),
        "torch_losses": partial(held_tensors, "losses", 512, "loss = model("),
        "torch_reserve": reserve,
        "jax_pool": partial(hidden_arrays, "jax", "JAX's pool"),
        # It maps each array by itself, in pages of 2 MiB.
        "jax_no_pools": partial(arrays_without_pool, "jax", 600),
        "cupy_pool": partial(hidden_arrays, "cupy", "CuPy's pool"),
        "cupy_no_pools": partial(arrays_without_pool, "cupy", 300),
        "driver_local_memory": local_memory,
    }
    return (Case(f"whole_{name}", check) for name, check in checks.items())
