"""What a case is written with: running programs, natively or watched, and checking figures."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from report import Report
from toolkit import Build

# Warnings that no case expects: something went unmeasured, or a stock install was called mixed.
BAD_WARNINGS = {"host-not-measured", "incomplete", "calls-not-seen", "mixed-install"}


class Failed(Exception):
    """The case cannot go on."""


def execute(command: Sequence[object], log: Path, timeout: float, **variables: str) -> str:
    """Returns the command's output, which it keeps in LOG.stdout and LOG.stderr."""
    if timeout <= 0:
        raise Failed("not started: the batch's time is used up")
    stdout, stderr = log.with_suffix(".stdout"), log.with_suffix(".stderr")
    with stdout.open("w") as output, stderr.open("w") as errors:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
    try:
        ending = f"ended with {status}" if (status := process.wait(timeout)) else None
    except subprocess.TimeoutExpired:
        ending = f"was stopped after {timeout:.0f} s"
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    if ending:
        last_lines = stderr.read_text(errors="replace").splitlines()[-6:]
        raise Failed("\n".join([f"{log.name} {ending}", *last_lines]))
    return stdout.read_text(errors="replace").strip()


def gputrack_in(folder: str) -> Path:
    """The type of a command-line argument that names the folder with the binaries."""
    gputrack = Path(folder).resolve() / "gputrack"
    if not gputrack.is_file():
        raise argparse.ArgumentTypeError(f"{folder} has no gputrack")
    return gputrack


def shim_of(gputrack: Path) -> Path:
    """The one beside the command, as after `cargo build`, or else the one inside it."""
    beside = gputrack.with_name("libgputrack.so")
    if beside.is_file():
        return beside
    return Path(subprocess.check_output([gputrack, "shim-path"], text=True).strip())


def read_ledger(gputrack: Path, ledger: Path) -> Report:
    command = [str(gputrack), "report", str(ledger), "--format", "json"]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode:
        errors = result.stderr.decode(errors="replace").strip()
        raise Failed(f"gputrack report ended with {result.returncode}: {errors}")
    return Report(json.loads(result.stdout))


@dataclass
class Batch:
    gputrack: Path
    shim: Path
    case_timeout: float
    deadline: float
    builds: Mapping[Build, Future[Path]] = field(default_factory=dict)

    def timeout(self) -> float:
        return min(self.case_timeout, self.deadline - time.monotonic())


@dataclass
class Trial:
    """One case's run."""

    batch: Batch
    folder: Path
    build: Build | None
    figures: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    report: Report | None = None
    watched_output: str = ""

    def cycles(self, name: str, count: int) -> list[object]:
        assert self.build
        return [self.batch.builds[self.build].result(), name, count]

    def run(self, command: Sequence[object], log: str = "native", **variables: str) -> str:
        return execute(command, self.folder / log, self.batch.timeout(), **variables)

    def watch(
        self,
        command: Sequence[object],
        preload: bool = True,
        options: Sequence[str] = (),
        **variables: str,
    ) -> Report:
        """Runs under the preloaded shim, or else through `gputrack run`."""
        variables |= {"GPUTRACK_OUT": str(self.folder), "GPUTRACK_KEEP_LEDGER": "1"}
        if preload:
            variables["LD_PRELOAD"] = str(self.batch.shim)
        else:
            command = [self.batch.gputrack, "run", *options, "--", *command]
        self.watched_output = self.run(command, "watched", **variables)
        self.report = Report.busiest(self.folder)
        if not self.report:
            raise Failed("no report was written")
        for code in BAD_WARNINGS & self.report.warnings().keys():
            self.faults.append(f"unexpected warning {code}")
        return self.report

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.faults.append(otherwise)

    def measure(self, what: str, seen: float, expected: float, tolerance: float = 0.0) -> None:
        self.figures.append(f"{what} {seen:,.10g}")
        close = abs(seen - expected) <= expected * tolerance + 0.01
        self.expect(close, f"{what} should be {expected:,.10g}")

    def nothing_grows(self, report: Report) -> None:
        kept = report.total("one_time", resource="host")
        self.figures.append(f"{report.calls():,} calls, {kept / 1e6:.1f} MB once")
        self.expect(not report.findings(verdict="growing"), "nothing should grow")
        self.expect("outside-growth" not in report.warnings(), "nothing should grow outside calls")


@dataclass
class Case:
    name: str
    check: Callable[[Trial], None]
    build: Build | None = None
