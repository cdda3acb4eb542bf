"""Runs a program natively or under a tool, and checks that the tool recorded something."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import workloads


@dataclass(frozen=True)
class Run:
    whole: float
    loop: float
    peak_bytes: int
    output_bytes: int


class Failed(Exception):
    """The run gave no usable figure."""


@dataclass(frozen=True)
class Watcher:
    name: str
    # Whether it recorded anything, from its output folder and the program's output.
    recorded: Callable[[Path, str], bool]
    prefix: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # One round is enough where the ratio is in the tens.
    is_slow: bool = False

    def run(self, command: Sequence[object], variables: Mapping[str, str], limit: float) -> Run:
        settings = [f"{name}={value}" for name, value in {**variables, **self.variables}.items()]
        words = [workloads.from_c("peak"), *settings, *self.prefix, *command]
        with tempfile.TemporaryDirectory() as name:
            folder, start = Path(name), time.perf_counter()
            with subprocess.Popen(
                list(map(str, words)),
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                process_group=0,
            ) as process:
                try:
                    printed, errors = process.communicate(timeout=limit)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    raise Failed(f"over {limit:.0f} s") from None
            whole = time.perf_counter() - start
            if process.returncode:
                raise Failed("crashed")
            if not self.recorded(folder, printed + errors):
                raise Failed("recorded nothing")
            *times, peak = [line for line in printed.splitlines() if line[:1].isdigit()]
            written = sum(path.stat().st_size for path in folder.iterdir())
            return Run(whole, float(times[0]) if times else whole, int(peak) << 10, written)


NATIVE = Watcher("native", lambda _folder, _text: True)


def gputrack(shim: Path) -> Watcher:
    def recorded(folder: Path, _text: str) -> bool:
        reports = [json.loads(path.read_bytes()) for path in folder.glob("gputrack.*.json")]
        gaps = {"host-not-measured", "incomplete", "calls-not-seen"}
        return any(
            report["apis"] and not gaps & {warning["code"] for warning in report["warnings"]}
            for report in reports
        )

    return Watcher("gputrack", recorded, variables={"LD_PRELOAD": str(shim), "GPUTRACK_OUT": "."})


def peers(heaptrack: Path, on_gpu: bool) -> list[Watcher]:
    """Those that are installed, and that can run such a workload."""
    found = []
    if heaptrack.is_file():
        # Its raw recording only: interpreting that is a second process's work.
        variables = {"LD_PRELOAD": str(heaptrack), "DUMP_HEAPTRACK_OUTPUT": "raw"}
        found.append(
            Watcher("heaptrack", lambda to, _: (to / "raw").stat().st_size > 1000, (), variables)
        )
    if on_gpu:
        if sanitizer := shutil.which("compute-sanitizer"):
            prefix = [sanitizer, "--leak-check", "full", "--error-exitcode", "0"]
            found.append(
                Watcher(
                    "compute-sanitizer", lambda _, text: "LEAK SUMMARY" in text, prefix, {}, True
                )
            )
        return found
    asked = ["cc", "-print-file-name=liblsan.so"]
    lsan = Path(subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip())
    if lsan.is_file():
        variables = {"LD_PRELOAD": str(lsan), "LSAN_OPTIONS": "exitcode=0"}
        found.append(Watcher("LSan", lambda _, text: "777 byte(s)" in text, (), variables))
    if valgrind := shutil.which("valgrind"):
        prefix = [valgrind, "--leak-check=full"]
        found.append(Watcher("valgrind", lambda _, text: "777 bytes" in text, prefix, {}, True))
    return found
