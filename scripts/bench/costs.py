"""gputrack's own costs, one at a time: a call, threads, start-up, memory, and more of everything."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from toolkit import Missing
from watchers import NATIVE, Process, Run, Watcher
from workloads import BENCH_LIBRARY, calls, cuda, model, only, opencl, python

CALLS = 10_000_000
LIMIT = 120
# How many threads, and the share of a single thread's work that each does.
CROWDS = [(1, 1), (16, 1), (500, 1 / 20)]


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [head, ["---"] * len(head), *rows])


@dataclass
class Costs:
    gputrack: Watcher
    rounds: int

    def in_turn(self, *runs: tuple[Watcher, Sequence[object]], more: int = 1) -> list[list[Run]]:
        """Each round's results."""
        return [
            [watcher.run(command, BENCH_LIBRARY | only("pocl"), LIMIT) for watcher, command in runs]
            for _ in range(self.rounds * more)
        ]

    def both(self, command: Sequence[object]) -> list[list[Run]]:
        return self.in_turn((NATIVE, command), (self.gputrack, command))

    def call(self) -> str:
        nothing, pairs = calls("nothing", CALLS), calls("malloc", CALLS)
        rounds = self.in_turn((NATIVE, nothing), (self.gputrack, nothing), (NATIVE, pairs))
        ratio = median((watched.loop - bare.loop) / pair.loop for bare, watched, pair in rounds)
        return f"A call that allocates nothing adds {ratio:.2f} native malloc and free pairs."

    def threads(self) -> str:
        def of_processes(command: Callable[[int, int], list[object]], count: int) -> list[str]:
            crowds = (self.both(command(int(count * share), many)) for many, share in CROWDS)
            return [f"{median(own.loop / bare.loop for bare, own in runs):.2f}" for runs in crowds]

        def of_turns(mode: str, count: int) -> list[str]:
            bare, own = (Process(one, cuda(mode), {}, LIMIT) for one in (NATIVE, self.gputrack))

            def ratio(*request: int) -> float:
                return median(
                    own.take_turn(*request) / bare.take_turn(*request) for _ in range(self.rounds)
                )

            ratio(count, 1)
            ratios = [f"{ratio(int(count * share), many):.2f}" for many, share in CROWDS]
            bare.finish()
            own.finish()
            return ratios

        def of_calls(mode: str, count: int) -> list[str]:
            return of_processes(partial(calls, mode), count)

        def of_pocl(mode: str, count: int) -> list[str]:
            return of_processes(partial(opencl, "pocl", mode), count)

        rows = []
        for title, measure, mode, count in [
            ("An empty function", of_calls, "nothing", CALLS // 2),
            ("One that frees what it allocates", of_calls, "scratch", CALLS // 8),
            ("One that returns a short-lived block", of_calls, "cycle", CALLS // 8),
            ("One that leaks a block", of_calls, "keep", CALLS // 100),
            ("A PoCL buffer, released", of_pocl, "buffers", 100_000),
            ("A PoCL buffer, leaked", of_pocl, "leaks", 10_000),
            ("A CUDA event, destroyed", of_turns, "events", 5000),
            ("A CUDA event, leaked", of_turns, "leaks", 1000),
        ]:
            try:
                rows.append([title, *measure(mode, count)])
            except Missing as cause:
                rows.append([title, *[str(cause)] * len(CROWDS)])
        return table(["Time against native, by threads", *(str(n) for n, _ in CROWDS)], rows)

    def start(self) -> str:
        silent = replace(self.gputrack, recorded=lambda folder, _: not any(folder.iterdir()))
        rounds = self.in_turn((NATIVE, ["true"]), (silent, ["true"]), more=40)
        added = median(watched.whole - bare.whole for bare, watched in rounds)
        return f"Start and exit add {added * 1000:.1f} ms to a process with no GPU library."

    def gpu_start(self) -> str:
        rounds = self.both(model("mlp", "torch"))
        added = sorted(1000 * (watched.whole - bare.whole) for bare, watched in rounds)
        native = median(bare.whole for bare, _ in rounds)
        return (
            f"Start and exit add {median(added):.0f} ms ({added[0]:.0f} to {added[-1]:.0f}) "
            f"to a PyTorch process of {native:.1f} s."
        )

    def holders(self) -> str:
        def row(count: int) -> list[str]:
            rounds = self.both([*python("objects.py", "pyopencl"), count])
            pause = median(watched.loop - bare.loop for bare, watched in rounds)
            added = median(watched.peak_bytes - bare.peak_bytes for bare, watched in rounds)
            return [f"{count:,}", f"{1000 * pause:,.0f} ms", f"{added / 1e6:.0f} MB"]

        head = ["Python objects", "Pause of a search through all", "Memory added"]
        return table(head, [row(count) for count in (100_000, 1_000_000, 10_000_000)])

    def scaling(self) -> str:
        """Whole processes, so that the report at exit counts."""

        def row(title: str, count: int, command: Callable[[int], list[object]]) -> list[str]:
            small, large = (self.both(command(count * times)) for times in (1, 10))

            def added(rounds: list[list[Run]], of: Callable[[Run], float]) -> float:
                return median(of(watched) - of(bare) for bare, watched in rounds)

            def peak(rounds: list[list[Run]]) -> str:
                return f"{added(rounds, lambda run: run.peak_bytes) / 1e6:.1f} MB"

            def growth(side: int) -> str:
                few, many = (median(run[side].whole for run in runs) for runs in (small, large))
                return f"{many / few:.1f}"

            return [f"{count:,} {title}", growth(1), growth(0), peak(small), peak(large)]

        kinds: list[tuple[str, int, Callable[[int], list[object]]]] = [
            ("calls that keep nothing", 3_000_000, partial(calls, "cycle")),
            ("PoCL buffers, released", 1_000_000, partial(opencl, "pocl", "buffers")),
            ("live blocks", 400_000, partial(calls, "keep")),
            ("live PoCL buffers", 100_000, partial(opencl, "pocl", "leaks")),
            ("leaking sites", 1000, partial(calls, "sites")),
            ("threads", 50, partial(calls, "cycle", 50_000)),
        ]
        head = ["Workload", "Time at ten times as many", "Natively", "Memory added", "At ten times"]
        return table(head, [row(*kind) for kind in kinds])

    def __iter__(self) -> Iterator[tuple[str, Callable[[], str]]]:
        costs = (self.call, self.threads, self.start, self.gpu_start, self.holders, self.scaling)
        for cost in costs:
            yield f"cost_{cost.__name__}", cost
