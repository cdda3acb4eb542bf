"""Failed allocations in frameworks. Each case keeps to a small share of the device."""

import json
import sys

import pytest
from lab import about, needs
from toolkit import PROGRAMS

SCRIPT = PROGRAMS.parent / "full" / "frameworks.py"


def failure_of(lab, case):
    report = lab.watch(["sh", "-c", '! "$@"', "sh", sys.executable, SCRIPT, case])
    (failure,) = report.fields["out_of_memory"]
    assert failure["fatal"]
    assert failure["at_limit"]
    return failure


def own_line(live):
    frames = live["stack"].get("python", [])
    return next((str(it["line"]) for it in frames if it["file"] == str(SCRIPT)), None)


@pytest.mark.parametrize(
    ("case", "cause"), [("growth", "growth"), ("peak", "peak"), ("fragments", "fragmentation")]
)
def test_pytorch(lab, case, cause):
    needs("torch")
    failure = failure_of(lab, case)
    assert failure["cause"] == cause
    snapshot = next(json.loads(it) for it in lab.output.splitlines() if it.startswith("{"))
    for line, size in snapshot.items():
        assert sum(it["bytes"] for it in failure["live"] if own_line(it) == line) == about(
            size, 0.02
        )


def test_jax(lab):
    needs("jax")
    assert failure_of(lab, "jax")["cause"] == "growth"
