"""Measures what gputrack and each installed peer cost, and prints it as Markdown.

Every round runs a workload natively and then under each tool. A row has the median of the rounds'
ratios to native with their quartiles, then peak memory and output size. A workload that the machine
cannot run is named and skipped.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import rounds
import watchers
from costs import Costs
from rounds import Series
from toolkit import Missing
from watchers import NATIVE, Failed, Watcher
from workloads import Workload, every

# A turn is so much shorter than a process's run.
TURNS_IN_A_ROUND = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", type=re.compile, help="a pattern for the workloads' names")
    add("--shim", type=Path, default="target/release/libgputrack.so", help="default: %(default)s")
    heaptrack = "/usr/lib/heaptrack/libheaptrack_preload.so"
    add("--heaptrack", type=Path, default=heaptrack, help="default: %(default)s")
    add("--peers", default="", type=re.compile, help="a pattern for the peers' names")
    add("--rounds", type=int, default=7, help="default: %(default)s")
    add("--peer-rounds", type=int, default=3, help="default: %(default)s")
    add("--copies", type=int, default=3, help="of processes that take turns (default: %(default)s)")
    add("--timeout", type=float, default=120, help="seconds for a run (default: %(default)s)")
    arguments = parser.parse_args()
    if not arguments.shim.is_file():
        parser.error(f"there is no {arguments.shim}; run `cargo build --release`")
    return arguments


def size(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB" if count else ""


def cells(workload: Workload, series: Series, native: Series) -> list[str]:
    if series.failure:
        return [series.failure, "", ""]
    ratios = series.ratios(native)
    time = f"**{median(ratios):.2f}**"
    if series is native:
        seconds = median(series.seconds)
        time = f"{1e6 * seconds / workload.turn:,.1f} µs" if workload.turn else f"{seconds:.2f} s"
    elif len(ratios) > 2:
        low, _, high = quantiles(ratios, method="inclusive")
        time += f" ({low:.2f}-{high:.2f})"
    peak = median(run.peak_bytes for run in series.runs)
    return [time, size(peak), size(median(run.output_bytes for run in series.runs))]


def rows(workload: Workload, gputrack: Watcher, arguments: argparse.Namespace) -> str:
    more = TURNS_IN_A_ROUND if workload.turn else 1
    modes = (NATIVE, gputrack, watchers.in_standby(gputrack))
    native, *own = (Series(watcher, arguments.rounds * more) for watcher in modes)
    tools = [native, *own] + [
        Series(peer, 1 if peer.is_slow else arguments.peer_rounds * more)
        for peer in watchers.peers(arguments.heaptrack.resolve(), workload)
        if arguments.peers.search(peer.name)
    ]
    if workload.turn:
        rounds.in_turns(workload, tools, arguments.copies, arguments.timeout)
    else:
        rounds.in_processes(workload, tools, arguments.timeout)
    if failed := next((series for series in (native, *own) if series.failure), None):
        raise Failed(f"{failed.watcher.name}: {failed.failure}")
    lines = [
        [workload.title if one is native else "", one.watcher.name, *cells(workload, one, native)]
        for one in tools
    ]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def main() -> int:
    arguments = parse_arguments()
    gputrack, failures = watchers.gputrack(arguments.shim.resolve()), 0
    print("| Workload | Tool | Time | Peak memory | Output |\n" + "|---" * 5 + "|")
    parts = [(load.name, partial(rows, load, gputrack, arguments)) for load in every()]
    for name, measure in [*parts, *Costs(gputrack, arguments.rounds)]:
        if arguments.filter.search(name):
            try:
                print("\n" * name.startswith("cost") + measure(), flush=True)
            except (Missing, Failed) as cause:
                print(f"{name}: not measured: {cause}", file=sys.stderr)
                failures += isinstance(cause, Failed)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
