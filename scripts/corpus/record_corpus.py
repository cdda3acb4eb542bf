"""Records each case of the corpus that this machine can run, as FOLDER/NAME.ledger.xz.

The cases on PoCL and on stand-ins need what install-test-deps installs. The others need an NVIDIA
GPU, with nvcc, PyTorch, transformers, CuPy or JAX. Each case's stderr is kept as
FOLDER/NAME.stderr. The ledgers have this machine's folders and names blanked. Exits with 1 if a
case failed or none was recorded.
"""

import argparse
import lzma
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import gpu_corpus
import pocl_corpus
import stand_in_corpus
from c_compiler import POCL, PROJECT
from commands import BAD_WARNINGS, Failed, execute, gputrack_in, read_ledger, shim_of
from corpus_case import TEST_CACHE, CorpusCase, Program
from neutral import neutralise
from toolkit import PROGRAMS, Missing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="record-corpus", description=__doc__)
    add = parser.add_argument
    add("gputrack", metavar="BINARIES", type=gputrack_in, help="the folder with gputrack")
    add("folder", metavar="FOLDER", type=Path, help="tests/corpus, or one to copy from")
    add("names", metavar="NAME", nargs="*", help="cases, or patterns such as 'torch_*'")
    add("--jobs", metavar="N", type=int, default=os.cpu_count(), help="cases at once")
    add("--timeout", type=float, default=120, help="seconds for a case (default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    arguments.cases = [*gpu_corpus.cases(), *pocl_corpus.cases(), *stand_in_corpus.cases()]
    if arguments.names:
        for pattern in arguments.names:
            if not any(fnmatch(case.name, pattern) for case in arguments.cases):
                parser.error(f"no case matches {pattern}")
        arguments.cases = [
            case
            for case in arguments.cases
            if any(fnmatch(case.name, pattern) for pattern in arguments.names)
        ]
    return arguments


@dataclass
class Recorder:
    gputrack: Path
    shim: Path
    output: Path
    scratch: Path
    timeout: float

    def build(self, program: Program) -> list[object]:
        return program(Path(tempfile.mkdtemp(dir=self.scratch)))

    def variables(self, case: CorpusCase, folder: Path) -> dict[str, str]:
        # Empty caches, so that a case compiles the same kernels whichever cases ran before it.
        caches = dict.fromkeys(["POCL_CACHE_DIR", "CUPY_CACHE_DIR"], str(folder / "cache"))
        shim = {"LD_PRELOAD": str(self.shim), "GPUTRACK_OUT": str(folder)}
        pocl = {"OCL_ICD_VENDORS": str(POCL)}
        gpu = {"PYTHONPATH": str(PROGRAMS), "NCCL_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}
        return caches | shim | {"GPUTRACK_KEEP_LEDGER": "1"} | (pocl if case.on_pocl else gpu)

    def record(self, case: CorpusCase, program: list[object]) -> str:
        """Returns a description of the ledger."""
        folder = self.scratch / case.name
        folder.mkdir()
        command, log = [*program, *case.arguments.split()], folder / "run"
        try:
            execute(command, log, self.timeout, **self.variables(case, folder))
        finally:
            shutil.copy(log.with_suffix(".stderr"), self.output / f"{case.name}.stderr")
        # A framework's compilers and workers may leave ledgers of their own.
        calls = {path: read_ledger(self.gputrack, path).calls() for path in folder.glob("*.ledger")}
        if not calls:
            raise Failed("no ledger was kept")
        original = max(calls, key=calls.__getitem__)
        folders = [self.scratch, PROJECT, TEST_CACHE, self.gputrack.parent, self.shim.parent]
        neutral = neutralise(original.read_bytes(), [*folders, Path.cwd()])
        (folder / "neutral").write_bytes(neutral)
        report = read_ledger(self.gputrack, folder / "neutral")
        if report.calls() != calls[original]:
            raise Failed("blanking the paths damaged the ledger")
        size = (self.output / f"{case.name}.ledger.xz").write_bytes(lzma.compress(neutral))
        shutil.rmtree(folder)
        gaps = sorted(BAD_WARNINGS & report.warnings().keys())
        return ", ".join([f"{report.calls():,} calls", f"{size:,} B", *gaps])

    def attempt(self, case: CorpusCase, program: Future[list[object]]) -> tuple[str, str]:
        """Returns the outcome, and the text to show for it."""
        start = time.monotonic()
        try:
            outcome, text = "recorded", self.record(case, program.result())
        except Missing as missing:
            outcome, text = "skipped", str(missing)
        except (Failed, OSError) as failure:
            outcome, text = "FAILED", str(failure).replace("\n", "\n        ")
        return outcome, f"{outcome:9}{case.name:36}{time.monotonic() - start:3.0f} s  {text}"


def main() -> int:
    arguments = parse_arguments()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    gputrack, start = arguments.gputrack, time.monotonic()
    outcomes: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(arguments.jobs) as compilers,
        ThreadPoolExecutor(arguments.jobs) as runners,
    ):
        recorder = Recorder(
            gputrack, shim_of(gputrack), arguments.folder, Path(scratch), arguments.timeout
        )
        programs = {
            program: compilers.submit(recorder.build, program)
            for program in dict.fromkeys(case.program for case in arguments.cases)
        }
        runs = [
            runners.submit(recorder.attempt, case, programs[case.program])
            for case in arguments.cases
        ]
        for run in as_completed(runs):
            outcome, text = run.result()
            outcomes[outcome] += 1
            print(text, flush=True)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    print(f"{counts} in {time.monotonic() - start:.0f} s")
    return int(outcomes["FAILED"] > 0 or outcomes["recorded"] == 0)


if __name__ == "__main__":
    sys.exit(main())
