"""Regions, through PyTorch's NVTX ranges."""

import sys

from lab import MIB, about, assert_nothing_grows, needs
from toolkit import PROGRAMS


def serve(lab, mode):
    needs("torch")
    report = lab.watch([sys.executable, "-B", PROGRAMS / "torch_server.py", mode])
    assert not [code for code in report.warnings() if code.startswith("regions-")]
    return report


def test_rare_endpoint(lab):
    growing = serve(lab, "leak").findings(verdict="growing")
    assert growing
    regions = [(it["name"], it["count"], it["per_region"]) for it in growing[0]["regions"]]
    assert regions == [("/explain", 60, about(MIB, 0.05))]


def test_healthy(lab):
    assert_nothing_grows(serve(lab, "healthy"))
