"""Growth that is a package's or a pool's doing. A release that no longer has it skips its test."""

import sys

import pytest
from lab import MIB, about, needs
from toolkit import PROGRAMS


def device_growth(lab, job):
    report = lab.watch([sys.executable, PROGRAMS / "kept_by_others.py", job])
    growing = report.findings(verdict="growing", resource="device")
    if not growing:
        pytest.skip("this release keeps nothing")
    return growing[0]


def test_what_cuda_core_loses_is_its_own_fault(lab):
    needs("cuda", "cuda.core")
    finding = device_growth(lab, "closed_buffers")
    assert (finding["api"], finding["owner"]) == ("cuMemCreate", "library")
    assert "cuda.core made them" in finding["evidence"]


def test_failed_captures_leave_their_private_pools(lab):
    needs("torch")
    remedy = device_growth(lab, "failed_captures")["remedy"]
    assert "private pool is never released" in remedy
    assert "empty_cache" not in remedy


@pytest.mark.parametrize("job", ["pinned", "rounding"])
def test_pinned_pool(lab, job):
    needs("torch")
    report = lab.watch([sys.executable, PROGRAMS.parent / "pools" / "real_torch.py", job, "bad"])
    (pool,) = (it for it in report.fields["pools"] if it["resource"] == "pinned")
    assert pool["in_use"] == about(int(lab.output), 0.01)
    assert pool["rounding"] == (84 * MIB if job == "rounding" else 0)
