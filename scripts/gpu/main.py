"""Checks prebuilt gputrack binaries against a real NVIDIA GPU, driver and libraries.

Needs nvcc, and for some cases compute-sanitizer, PyTorch, CuPy or JAX; neither cargo nor a network.
Each case prints one line, and keeps its reports, ledgers and output in a folder of its own. A probe
shows how a vendor's library behaves, and neither passes nor fails. Exits with 1 if a case failed or
none ran.
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import cuda_cases
import process_cases
import pytest_cases
import python_cases
import region_cases
import repro_cases
from toolkit import Build, Missing
from trial import Batch, Case, Failed, Trial, execute, shim_of


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-test", description=__doc__)
    add = parser.add_argument
    add("binaries", type=Path, help="the folder with gputrack, such as a wheel's bin")
    add("output", type=Path, help="the folder for summary.txt and each case's files")
    add("filter", nargs="?", default="", type=re.compile, help="a pattern for the cases' names")
    add("--jobs", type=int, default=8, help="cases at once (default: %(default)s)")
    add("--timeout", type=float, default=80, help="seconds for a program (default: %(default)s)")
    add("--deadline", type=float, default=115, help="seconds in all (default: %(default)s)")
    add("--list", action="store_true", help="print the cases' names, and run nothing")
    arguments = parser.parse_intermixed_args()
    if not arguments.list and not (arguments.binaries / "gputrack").is_file():
        parser.error(f"{arguments.binaries} has no gputrack")
    return arguments


def compile_cycles(build: Build, folder: Path, batch: Batch) -> Path:
    program = folder / f"cycles-{build.name}"
    execute(build.command(program), folder / f"nvcc-{build.name}", batch.timeout())
    return program


def run_case(case: Case, folder: Path, batch: Batch) -> tuple[str, str]:
    """Returns the outcome, and the text to show for it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    trial, start = Trial(batch, folder, case.build), time.monotonic()
    outcome = "probe" if case.name.startswith("probe_") else "pass"
    try:
        case.check(trial)
    except Missing as missing:
        outcome, trial.figures = "skip", [str(missing)]
    except Failed as failure:
        trial.faults += str(failure).splitlines()
    except Exception:  # noqa: BLE001 (one case's fault must not cost the others their GPU time)
        trial.faults += traceback.format_exc(limit=-1).splitlines()
    if trial.faults and outcome != "probe":
        outcome = "FAIL"
    details = (
        trial.faults + trial.report.details() if trial.faults and trial.report else trial.faults
    )
    line = (
        f"{outcome:5} {case.name:27} {time.monotonic() - start:3.0f} s  {', '.join(trial.figures)}"
    )
    return outcome, "\n        ".join([line, *details])


def main() -> int:
    arguments = parse_arguments()
    # The slowest first, and they need no build.
    topics = repro_cases, pytest_cases, python_cases, process_cases, region_cases, cuda_cases
    cases = [case for topic in topics for case in topic.cases()]
    cases = [case for case in cases if arguments.filter.search(case.name)]
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0

    output, start = arguments.output.resolve(), time.monotonic()
    output.mkdir(parents=True, exist_ok=True)
    gputrack = arguments.binaries.resolve() / "gputrack"
    batch = Batch(gputrack, shim_of(gputrack), arguments.timeout, start + arguments.deadline)
    outcomes: Counter[str] = Counter()
    with (
        (output / "summary.txt").open("w", buffering=1) as summary,
        tempfile.TemporaryDirectory() as programs,
        ThreadPoolExecutor(arguments.jobs) as compilers,
        ThreadPoolExecutor(arguments.jobs) as runners,
    ):
        batch.builds = {
            build: compilers.submit(compile_cycles, build, Path(programs), batch)
            for build in dict.fromkeys(case.build for case in cases if case.build)
        }
        runs = [runners.submit(run_case, case, output / case.name, batch) for case in cases]
        for run in as_completed(runs):
            outcome, text = run.result()
            outcomes[outcome] += 1
            print(text, flush=True)
            print(text, file=summary)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    print(f"{counts or 'no case matches'} in {time.monotonic() - start:.0f} s")
    return int(outcomes["FAIL"] > 0 or outcomes["pass"] + outcomes["probe"] == 0)


if __name__ == "__main__":
    sys.exit(main())
