"""Runs one workload natively and under several tools, interleaved."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median

from watchers import NATIVE, Failed, Process, Run, Watcher
from workloads import Workload


@dataclass
class Series:
    """What one tool took in each round, and its processes; or why there is no such figure."""

    watcher: Watcher
    rounds: int
    seconds: list[float] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    failure: str = ""

    def ratios(self, native: "Series") -> list[float]:
        return sorted(own / bare for own, bare in zip(self.seconds, native.seconds, strict=False))

    def is_due(self, index: int) -> bool:
        return index < self.rounds and not self.failure


def in_processes(workload: Workload, every: Sequence[Series], limit: float) -> None:
    """Each round starts a process for each tool."""
    command = workload.command()
    NATIVE.run(command, workload.variables, limit)
    for index in range(every[0].rounds):
        for series in (series for series in every if series.is_due(index)):
            try:
                series.runs.append(run := series.watcher.run(command, workload.variables, limit))
                series.seconds.append(run.whole if workload.whole_process else run.loop)
            except Failed as failure:
                series.failure = str(failure)


def in_turns(workload: Workload, every: Sequence[Series], copies: int, limit: float) -> None:
    """Processes start together, and in each round take turns at a short stretch while the others wait.

    Speed drifts over seconds, and differs from one process to the next, by more than gputrack adds.
    So there are several copies of native and of gputrack's two modes, which come first in `every`.
    """
    command, variables = workload.command(), workload.variables
    started: Mapping[int, list[Process]] = {
        id(series): [
            Process(series.watcher, command, variables, limit)
            for _ in range(copies if index < 3 else 1)
        ]
        for index, series in enumerate(every)
    }
    for index in range(-1, every[0].rounds):
        for series in (series for series in every if series.is_due(index)):
            try:
                turns = [process.take_turn(workload.turn) for process in started[id(series)]]
                # The first is the warm-up.
                series.seconds += [median(turns)] if index >= 0 else []
            except Failed as failure:
                series.failure = str(failure)

    def finish(series: Series, process: Process) -> None:
        try:
            with suppress(BrokenPipeError):
                series.runs.append(process.finish())
        except Failed as failure:
            series.failure = str(failure)

    with ThreadPoolExecutor() as pool:
        ends = [pool.submit(finish, one, process) for one in every for process in started[id(one)]]
    for end in ends:
        end.result()
