"""Runs programs, and the gputrack command."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from report import Report

# Warnings that no case expects: something went unmeasured, or a stock install was called mixed.
BAD_WARNINGS = {
    "host-not-measured",
    "incomplete",
    "calls-not-seen",
    "mixed-install",
    "unknown-pool",
}


class Failed(Exception):
    """The case cannot go on."""


def execute(command: Sequence[object], log: Path, timeout: float, **variables: str) -> str:
    """Returns the command's output, which it keeps in LOG.stdout and LOG.stderr."""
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
