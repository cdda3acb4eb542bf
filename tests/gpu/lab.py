"""Runs one test's programs, natively or watched, and keeps what they leave in its folder."""

import importlib.util
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from commands import BAD_WARNINGS, execute, shim_of
from report import Report
from toolkit import PROGRAMS

MIB = 1 << 20
TIMEOUT = 120


def about(expected, tolerance=0.0):
    return pytest.approx(expected, abs=expected * tolerance + 0.01)


def needs(*packages):
    """Unlike pytest.importorskip, this does not spend seconds on importing a framework."""
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"no {package}")


def assert_nothing_grows(report):
    assert not report.findings(verdict="growing")
    assert "outside-growth" not in report.warnings()


class Lab:
    def __init__(self, gputrack, folder):
        self.gputrack, self.folder = gputrack, folder
        # What the last watched program printed.
        self.output = ""

    def run(self, command, log="native", **variables):
        return execute(command, self.folder / log, TIMEOUT, NCCL_SOCKET_IFNAME="lo", **variables)

    def watch(self, command, run_options=None, **variables):
        """Preloads the shim, or goes through `gputrack run` if that is given a list of options."""
        variables |= {"GPUTRACK_OUT": str(self.folder), "GPUTRACK_KEEP_LEDGER": "1"}
        if run_options is None:
            variables["LD_PRELOAD"] = str(shim_of(self.gputrack))
        else:
            command = [self.gputrack, "run", *run_options, "--", *command]
        self.output = self.run(command, "watched", **variables)
        report = Report.busiest(self.folder)
        assert report, "no report was written"
        kept = report.total("one_time", resource="host")
        print(f"{report.calls():,} calls, {kept / 1e6:.1f} MB once", *report.details(), sep="\n")
        assert not BAD_WARNINGS & report.warnings().keys()
        return report

    def watch_framework(self, workload, run_options=None):
        """Watches a workload of frameworks.py, whose result must be the same as natively."""
        needs(*["cuda", "cuda.core"] if "cuda_core" in workload else workload.split("_")[:1])
        command = [sys.executable, PROGRAMS / "frameworks.py", workload]
        with tempfile.TemporaryDirectory() as caches, ThreadPoolExecutor() as background:

            def variables(run):
                # Separate caches, so that both runs compile their kernels.
                folders = dict.fromkeys(
                    ["TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"], f"{caches}/{run}"
                )
                return folders | {"TORCHINDUCTOR_COMPILE_THREADS": "2"}

            native = background.submit(self.run, command, **variables("native"))
            report = self.watch(command, run_options, **variables("watched"))
        assert self.output.split()[-1] == native.result().split()[-1]
        return report
