"""gputrack's own costs, one at a time: a call, threads, start-up, memory, and a longer run."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from toolkit import Missing
from watchers import NATIVE, Run, Watcher
from workloads import BENCH_LIBRARY, calls, training

CALLS = 10_000_000
LIMIT = 120


@dataclass
class Costs:
    gputrack: Watcher
    rounds: int

    def in_turn(self, *runs: tuple[Watcher, Sequence[object]], more: int = 1) -> list[list[Run]]:
        """Each round's results."""
        return [
            [watcher.run(command, BENCH_LIBRARY, LIMIT) for watcher, command in runs]
            for _ in range(self.rounds * more)
        ]

    def both(self, command: Sequence[object]) -> list[list[Run]]:
        return self.in_turn((NATIVE, command), (self.gputrack, command))

    def call(self) -> str:
        nothing, pairs = calls("nothing", CALLS), calls("malloc", CALLS)
        rounds = self.in_turn((NATIVE, nothing), (self.gputrack, nothing), (NATIVE, pairs))
        ratio = median((watched.loop - bare.loop) / pair.loop for bare, watched, pair in rounds)
        return f"A call that allocates nothing adds {ratio:.2f} native malloc and free pairs"

    def threads(self) -> str:
        if len(os.sched_getaffinity(0)) < 16:
            raise Missing("fewer than 16 cores")

        def ratio(watcher: Watcher, mode: str, count: int) -> float:
            runs = [(watcher, calls(mode, count, threads)) for threads in (1, 16)]
            return median(many.loop / one.loop for one, many in self.in_turn(*runs))

        kinds = [
            ("nothing", "allocates nothing", CALLS // 2),
            ("scratch", "frees what it allocates", CALLS // 4),
            ("cycle", "returns a short-lived block", CALLS // 4),
            ("keep", "leaks a block", CALLS // 200),
        ]
        return "With 16 threads against 1, " + "; ".join(
            f"a call that {does} costs {ratio(self.gputrack, mode, count):.2f} times as much "
            f"({ratio(NATIVE, mode, count):.2f} natively)"
            for mode, does, count in kinds
        )

    def start(self) -> str:
        silent = replace(self.gputrack, recorded=lambda folder, _: not any(folder.iterdir()))
        rounds = self.in_turn((NATIVE, ["true"]), (silent, ["true"]), more=40)
        added = median(watched.whole - bare.whole for bare, watched in rounds)
        return f"Start and exit add {added * 1000:.1f} ms to a process with no GPU library"

    def gpu_start(self) -> str:
        rounds = self.both(training(0))
        added = sorted(1000 * (watched.whole - bare.whole) for bare, watched in rounds)
        native = median(bare.whole for bare, _ in rounds)
        return (
            f"Start and exit add {median(added):.0f} ms ({added[0]:.0f} to {added[-1]:.0f}) "
            f"to a PyTorch process of {native:.1f} s"
        )

    def memory(self) -> str:
        def added(blocks: int) -> float:
            rounds = self.both(calls("keep", blocks))
            return median(watched.peak_bytes - bare.peak_bytes for bare, watched in rounds)

        sizes = ", ".join(
            f"{added(blocks) / 1e6:.1f} MB with {blocks:,}" for blocks in (1000, 10**6, 4 * 10**6)
        )
        return f"Peak memory rises by {sizes} live blocks"

    def length(self) -> str:
        counts = (100_000, 1_000_000, 10_000_000)
        rounds = self.in_turn(*((self.gputrack, calls("cycle", n)) for n in counts))

        def figures(of: Callable[[Run], float]) -> list[float]:
            return [median(map(of, runs)) for runs in zip(*rounds, strict=True)]

        times = figures(lambda run: run.loop)
        return (
            f"At 10 and 100 times the calls, time is {times[1] / times[0]:.1f} and "
            f"{times[2] / times[0]:.0f} times as long; peak memory is "
            + ", ".join(f"{size / 1e6:.1f}" for size in figures(lambda run: run.peak_bytes))
            + " MB, and the report "
            + ", ".join(f"{size / 1e3:.1f}" for size in figures(lambda run: run.output_bytes))
            + " kB"
        )

    def __iter__(self) -> Iterator[tuple[str, Callable[[], str]]]:
        for cost in (self.call, self.threads, self.start, self.gpu_start, self.memory, self.length):
            yield f"cost_{cost.__name__}", cost
