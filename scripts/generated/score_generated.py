"""Scores gputrack's verdicts on OpenCL programs that are generated from seeds, and run on PoCL.

Two in three leak. A seed always gives the same program, so tune on some seeds and report on others.
Prints the programs that were judged wrongly, the mistakes by shape, and whether each kind of
mistake is rare enough. Exits with 1 if one is not, or if a program could not be scored.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from commands import Failed, gputrack_in, shim_of
from measures import MEASURES, Outcome, bar, mistakes, table
from player import Player, build, kept_report, kept_scenarios
from report import Report
from scenario import Scenario
from seeds import scenario_of

DEFAULT_SEEDS = range(1, 901)


def seed_range(text: str) -> range:
    if not (match := re.fullmatch(r"(\d+)(?:-(\d+))?", text)):
        raise argparse.ArgumentTypeError(f"expected a seed or a range such as 1-900, got {text!r}")
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="score-generated", description=__doc__)
    add = parser.add_argument
    add("gputrack", metavar="BINARIES", type=gputrack_in, help="the folder with gputrack")
    add("--seeds", metavar="A-B", type=seed_range, help="default: 1-900, or all that were kept")
    add("--jobs", metavar="N", type=int, default=os.cpu_count(), help="programs at once")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--keep", metavar="DIR", type=Path, help="keep the program and each ledger here")
    add("--ledgers", metavar="DIR", type=Path, help="score what --keep kept, and run no program")
    return parser.parse_args()


def score(scenarios: list[Scenario], report_of: Callable[[Scenario], Report], jobs: int) -> bool:
    """Prints the score, and returns whether it is good enough."""

    def attempt(scenario: Scenario) -> Outcome | Failed:
        try:
            report = report_of(scenario)
        except Failed as failure:
            return failure
        return Outcome(scenario, report.calls(), list(mistakes(scenario, report)))

    start, outcomes = time.monotonic(), []
    with ThreadPoolExecutor(jobs) as workers:
        for scenario, result in zip(scenarios, workers.map(attempt, scenarios), strict=True):
            if isinstance(result, Failed):
                fault = f"not scored: {result}"
            else:
                outcomes.append(result)
                fault = ", ".join(measure.name for measure in result.mistakes)
            if fault:
                heading = f"seed {scenario.seed}, {scenario.shape}: {fault}"
                print(heading, *scenario.arguments, sep="\n    ", flush=True)
    if not outcomes:
        print("no program was scored")
        return False
    bars = [bar(measure, outcomes) for measure in MEASURES]
    print("", *table(outcomes, leaks=True), "", *table(outcomes, leaks=False), "", sep="\n")
    print(*(line for _, line in bars), sep="\n")
    calls = [outcome.calls for outcome in outcomes]
    print(
        f"{len(outcomes)} of {len(scenarios)} programs scored, with {min(calls):,} to "
        f"{max(calls):,} calls, in {time.monotonic() - start:.0f} s"
    )
    return len(outcomes) == len(scenarios) and all(is_met for is_met, _ in bars)


def main() -> int:
    arguments = parse_arguments()
    seeds = arguments.seeds
    if arguments.ledgers:
        kept = [s for s in kept_scenarios(arguments.ledgers) if seeds is None or s.seed in seeds]
        report_of = partial(kept_report, arguments.gputrack, arguments.ledgers)
        return int(not score(kept, report_of, arguments.jobs))
    with tempfile.TemporaryDirectory() as scratch:
        # A kept ledger takes its functions' names from the program, so that is kept too.
        folder = Path(arguments.keep or scratch).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        player = Player(build(folder), shim_of(arguments.gputrack), arguments.keep)
        scenarios = [scenario_of(seed) for seed in (DEFAULT_SEEDS if seeds is None else seeds)]
        return int(not score(scenarios, player.play, arguments.jobs))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"score-generated: {failure}")
