"""Measures what gputrack and each installed peer cost, and prints it as Markdown.

Every round runs a workload natively and then under each tool. A cell has the median of the rounds'
ratios to native with their range, then peak memory and output size. A workload that the machine
cannot run is named and skipped.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path
from statistics import median

import watchers
from costs import Costs
from toolkit import Missing
from watchers import NATIVE, Failed, Run, Watcher
from workloads import Workload, every

COLUMNS = ["gputrack", "heaptrack", "LSan", "valgrind", "compute-sanitizer"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", type=re.compile, help="a pattern for the workloads' names")
    add("--shim", type=Path, default="target/release/libgputrack.so", help="default: %(default)s")
    heaptrack = "/usr/lib/heaptrack/libheaptrack_preload.so"
    add("--heaptrack", type=Path, default=heaptrack, help="default: %(default)s")
    add("--rounds", type=int, default=7, help="default: %(default)s")
    add("--peer-rounds", type=int, default=3, help="default: %(default)s")
    add("--timeout", type=float, default=120, help="seconds for a run (default: %(default)s)")
    arguments = parser.parse_args()
    if not arguments.shim.is_file():
        parser.error(f"there is no {arguments.shim}; run `cargo build --release`")
    return arguments


def size(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def cell(workload: Workload, pairs: list[tuple[Run, Run]]) -> str:
    def seconds(run: Run) -> float:
        return run.whole if workload.whole_process else run.loop

    ratios = sorted(seconds(watched) / seconds(native) for native, watched in pairs)
    spread = f" ({ratios[0]:.2f}-{ratios[-1]:.2f})" if len(ratios) > 1 else ""
    peak = size(median(watched.peak_bytes for _, watched in pairs))
    written = median(watched.output_bytes for _, watched in pairs)
    return f"**{median(ratios):.2f}**{spread}, {peak}" + (
        f", {size(written)} out" if written else ""
    )


def row(workload: Workload, rounds: list[tuple[Watcher, int]], limit: float) -> str:
    command, cells = workload.command(), {}
    NATIVE.run(command, workload.variables, limit)
    natives, pairs = [], {watcher.name: list[tuple[Run, Run]]() for watcher, _ in rounds}
    for index in range(max(count for _, count in rounds)):
        natives.append(NATIVE.run(command, workload.variables, limit))
        for watcher in (w for w, count in rounds if index < count and w.name not in cells):
            try:
                pairs[watcher.name] += [
                    (natives[-1], watcher.run(command, workload.variables, limit))
                ]
            except Failed as failure:
                cells[watcher.name] = str(failure)
    cells = {name: cell(workload, runs) for name, runs in pairs.items() if runs} | cells
    time = median(run.whole if workload.whole_process else run.loop for run in natives)
    native = f"{time:.2f} s, {size(median(run.peak_bytes for run in natives))}"
    title = workload.title + (" (whole process)" if workload.whole_process else "")
    return "| " + " | ".join([title, native, *(cells.get(name, "") for name in COLUMNS)]) + " |"


def main() -> int:
    arguments = parse_arguments()
    gputrack, failures = watchers.gputrack(arguments.shim.resolve()), 0
    print("| Workload | native | " + " | ".join(COLUMNS) + " |\n" + "|---" * 7 + "|")

    def table_row(workload: Workload) -> str:
        peers = watchers.peers(arguments.heaptrack.resolve(), workload.on_gpu)
        rounds = [(peer, min(arguments.peer_rounds, 1 if peer.is_slow else 99)) for peer in peers]
        return row(workload, [(gputrack, arguments.rounds), *rounds], arguments.timeout)

    parts = [(load.name, partial(table_row, load)) for load in every()]
    for name, measure in [*parts, *Costs(gputrack, arguments.rounds)]:
        if arguments.filter.search(name):
            try:
                text = measure()
                print(text if text.startswith("|") else f"\n{text}.", flush=True)
            except (Missing, Failed) as cause:
                print(f"{name}: not measured: {cause}", file=sys.stderr)
                failures += isinstance(cause, Failed)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
