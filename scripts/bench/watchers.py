"""Runs a program natively or under a tool, and checks that the tool recorded something."""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
    prefix: Sequence[object] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # One round is enough where the ratio is in the tens.
    is_slow: bool = False

    def run(self, command: Sequence[object], variables: Mapping[str, str], limit: float) -> Run:
        return Process(self, command, variables, limit).finish()


class Process:
    """A program under a watcher, in a folder of its own. It is killed after `limit` seconds."""

    def __init__(
        self,
        watcher: Watcher,
        command: Sequence[object],
        variables: Mapping[str, str],
        limit: float,
    ) -> None:
        settings = [f"{name}={value}" for name, value in {**variables, **watcher.variables}.items()]
        words = [workloads.from_c("peak"), *settings, *watcher.prefix, *command]
        self.watcher, self.folder = watcher, tempfile.TemporaryDirectory()
        self.start = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, words)),
            cwd=self.folder.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
        self.limit = threading.Timer(limit, os.killpg, [self.process.pid, signal.SIGKILL])
        self.limit.daemon = True
        self.limit.start()

    def take_turn(self, *request: int) -> float:
        """The seconds that the program takes over one request on its standard input."""
        try:
            print(*request, file=self.process.stdin, flush=True)
            return next(float(line) for line in self.process.stdout or () if line[:1].isdigit())
        except (BrokenPipeError, StopIteration):
            raise Failed("failed") from None

    def finish(self) -> Run:
        with self.folder as name:
            printed, _ = self.process.communicate()
            whole, folder = time.perf_counter() - self.start, Path(name)
            self.limit.cancel()
            if self.process.returncode == -signal.SIGKILL:
                raise Failed(f"over {self.limit.interval:.0f} s")
            if self.process.returncode:
                raise Failed("failed")
            if not self.watcher.recorded(folder, printed):
                raise Failed("recorded nothing")
            *times, peak = [line for line in printed.split("\n") if line.replace(".", "").isdigit()]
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


def in_standby(watcher: Watcher) -> Watcher:
    """It reads its totals 200 times as often as usual, so that the first stretch is soon over."""
    variables = {**watcher.variables, "GPUTRACK_STANDBY": "1", "GPUTRACK_STANDBY_INTERVAL": "5"}
    return replace(watcher, name="gputrack --standby", variables=variables)


def wrote_raw(folder: Path, _text: str) -> bool:
    return any(path.stat().st_size > 1000 for path in folder.glob("raw"))


def peers(heaptrack: Path, workload: workloads.Workload) -> list[Watcher]:
    """Those that are installed, and that can run such a workload."""
    found = []
    if heaptrack.is_file():
        # Its raw recording only: interpreting that is a second process's work.
        variables = {"LD_PRELOAD": str(heaptrack), "DUMP_HEAPTRACK_OUTPUT": "raw"}
        found.append(Watcher("heaptrack", wrote_raw, (), variables))
    if workload.is_python:
        recorder = [sys.executable, workloads.PROGRAMS / "recorder.py"]
        if importlib.util.find_spec("memray"):
            found.append(Watcher("memray", wrote_raw, [*recorder, "memray"]))
        if workload.on_gpu:
            found.append(Watcher("PyTorch's recorder", wrote_raw, [*recorder, "torch"]))
    elif workload.on_gpu:
        if sanitizer := shutil.which("compute-sanitizer"):
            prefix = [sanitizer, "--leak-check", "full", "--error-exitcode", "0"]
            found.append(
                Watcher(
                    "compute-sanitizer", lambda _, text: "LEAK SUMMARY" in text, prefix, {}, True
                )
            )
    else:
        found += leak_checkers()
    return found


def leak_checkers() -> list[Watcher]:
    found = []
    asked = ["cc", "-print-file-name=liblsan.so"]
    lsan = Path(subprocess.run(asked, capture_output=True, text=True, check=True).stdout.strip())
    if lsan.is_file():
        variables = {"LD_PRELOAD": str(lsan), "LSAN_OPTIONS": "exitcode=0"}
        found.append(Watcher("LSan", lambda _, text: "777 byte(s)" in text, (), variables))
    if valgrind := shutil.which("valgrind"):
        prefix = [valgrind, "--leak-check=full"]
        found.append(Watcher("valgrind", lambda _, text: "777 bytes" in text, prefix, {}, True))
    return found
