"""NVIDIA's OpenCL."""

import ctypes.util
import sys

import pytest
from lab import assert_nothing_grows
from toolkit import PROGRAMS, find


@pytest.fixture
def program(lab, monkeypatch):
    vendors = lab.folder / "vendors"
    vendors.mkdir()
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    # The Khronos loader wants the final slash.
    monkeypatch.setenv("OCL_ICD_VENDORS", f"{vendors}/")
    loader = ctypes.util.find_library("OpenCL") or find("libOpenCL.so*")
    return [sys.executable, PROGRAMS / "opencl_cycles.py", loader]


def test_clean(lab, program):
    assert_nothing_grows(lab.watch([*program, "clean"]))


def test_probe_event(lab, program):
    print(answer := lab.run([*program, "probe"]))
    assert answer.startswith("context references")
