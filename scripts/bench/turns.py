"""Measures a small PyTorch training step, natively and under `gputrack run`.

Its time swings more from run to run than gputrack adds. So several processes of each kind are
started together, and then take turns at short stretches while the others wait.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from trial import gputrack_in

TRAINING = [sys.executable, str(Path(__file__).resolve().parent / "programs" / "training.py")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmark-training", description=__doc__)
    add = parser.add_argument
    add("builds", metavar="BINARIES", nargs="+", type=gputrack_in, help="folders with gputrack")
    add("--processes", type=int, default=3, help="of each kind (default: %(default)s)")
    add("--rounds", type=int, default=15, help="default: %(default)s")
    add("--steps", type=int, default=100, help="in a turn (default: %(default)s)")
    return parser.parse_args()


def take_turn(process: "subprocess.Popen[str]", steps: int) -> float:
    print(steps, file=process.stdin, flush=True)
    if not (seconds := process.stdout and process.stdout.readline()):
        sys.exit(f"benchmark-training: {process.args!r} has ended")
    return float(seconds)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as reports:
        starts: dict[str, list[str]] = {"native": []}
        for build in arguments.builds:
            starts[str(build)] = [str(build), "run", "-q", "-o", reports, "--"]
        pipe = subprocess.PIPE
        processes = [
            (name, subprocess.Popen([*start, *TRAINING], stdin=pipe, stdout=pipe, text=True))
            for _ in range(arguments.processes)
            for name, start in starts.items()
        ]
        times: dict[str, list[float]] = {name: [] for name in starts}
        for _ in range(1 + arguments.rounds):
            for name, process in processes:
                times[name].append(take_turn(process, arguments.steps))
        for _, process in processes:
            if process.stdin:
                process.stdin.close()
        for _, process in processes:
            process.wait()
    # The first round was the warm-up.
    turns = {name: all_turns[arguments.processes :] for name, all_turns in times.items()}
    native = median(turns["native"])
    print(f"native: {1000 * native / arguments.steps:.3f} ms a step")
    for name, seconds in turns.items():
        each = [median(seconds[i :: arguments.processes]) for i in range(arguments.processes)]
        by_process = ", ".join(f"{one / native:.3f}" for one in each)
        print(f"{name}: {median(seconds) / native:.3f} (by process {by_process})")


if __name__ == "__main__":
    main()
