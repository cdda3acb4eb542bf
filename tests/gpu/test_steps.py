"""A leak's rate is in the steps of the job's own loop, whatever runs it."""

import sys

import pytest
from c_compiler import PROJECT
from lab import MIB, about, needs

JOBS = PROJECT / "scripts" / "corpus" / "programs"


@pytest.mark.parametrize(
    ("program", "job", "steps", "per_step", "package"),
    [
        ("trainers", "transformers_trainer", 100, MIB, "transformers"),
        ("trainers", "lightning_with_validation", 100, MIB, "lightning"),
        ("trainers", "timm_with_average", 96, MIB, "timm"),
        ("trainers", "folds", 24, 4 * MIB, "torch"),
        ("trainers", "then_evaluation", 30, MIB, "torch"),
        ("servers", "growing_thread_pool", 600, MIB, "torch"),
        ("servers", "asyncio_server", 400, MIB, "torch"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rate_per_step(lab, program, job, steps, per_step, package):
    needs("torch", package)
    report = lab.watch([sys.executable, "-B", JOBS / f"{program}.py", job, "leak", str(steps)])
    first = [*report.findings(verdict="growing"), *report.outside("growing")][0]
    assert first["per_step"] == about(per_step, 0.1)
    assert first["api"] != "torch.Tensor" or first["calls"] == about(steps, 0.1)
