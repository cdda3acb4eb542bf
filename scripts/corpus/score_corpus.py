"""Compares gputrack's verdicts on the ledgers in tests/corpus with their known answers.

Prints each wrong verdict, and the score. A healthy case with an inconclusive finding counts as
right, and is named. Exits with 1 if a verdict is wrong, or a ledger or an answer is missing.
"""

import argparse
import json
import lzma
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from answers import Leak, faults, read_answers
from c_compiler import PROJECT
from commands import Failed, gputrack_in, read_ledger

CORPUS = PROJECT / "tests" / "corpus"
SUFFIX = ".ledger.xz"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="score-corpus", description=__doc__)
    add = parser.add_argument
    add("gputrack", metavar="BINARIES", type=gputrack_in, help="the folder with gputrack")
    add("names", metavar="NAME", nargs="*", help="cases, or patterns such as 'torch_*'")
    add("--ledgers", metavar="DIR", type=Path, default=CORPUS, help="default: tests/corpus")
    return parser.parse_intermixed_args()


@dataclass
class Result:
    faults: list[str]
    is_doubted: bool = False


def faults_of_commands(gputrack: Path, ledger: str, leaks: bool) -> Iterator[str]:
    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([gputrack, *arguments], capture_output=True, check=False, text=True)

    if (code := run("check", ledger).returncode) != leaks:
        yield f"check should end with {int(leaks)}, not {code}"
    if run("check", ledger, "--strict", "--baseline", ledger).returncode != 0:
        yield "check --strict should pass with the ledger as its own baseline"
    rows = json.loads(run("diff", ledger, ledger, "--format", "json").stdout)["findings"]
    for row in rows:
        if row["change"] != "same":
            yield f"diff against itself calls {row['api']} {row['change']}"


def score(gputrack: Path, packed: Path, leaks: list[Leak] | None) -> Result:
    if leaks is None:
        return Result(["it has no line in answers.txt"])
    if not packed.is_file():
        return Result(["its ledger is missing; scripts/record-corpus records it"])
    with tempfile.NamedTemporaryFile() as ledger:
        try:
            Path(ledger.name).write_bytes(lzma.decompress(packed.read_bytes()))
            report = read_ledger(gputrack, Path(ledger.name))
        except (Failed, lzma.LZMAError) as failure:
            return Result([f"its ledger cannot be read: {failure}"])
        found = [*faults(leaks, report), *faults_of_commands(gputrack, ledger.name, bool(leaks))]
    doubts = report.findings(verdict="inconclusive") + report.outside("inconclusive")
    return Result(found, not leaks and bool(doubts))


def main() -> int:
    arguments = parse_arguments()
    answers = read_answers(CORPUS / "answers.txt")
    recorded = {path.name.removesuffix(SUFFIX) for path in arguments.ledgers.glob(f"*{SUFFIX}")}
    names = [
        name
        for name in sorted(answers.keys() | recorded)
        if any(fnmatch(name, pattern) for pattern in arguments.names or ["*"])
    ]
    if not names:
        raise Failed("no case matches")

    def score_case(name: str) -> Result:
        return score(arguments.gputrack, arguments.ledgers / f"{name}{SUFFIX}", answers.get(name))

    with ThreadPoolExecutor(os.cpu_count()) as workers:
        results = dict(zip(names, workers.map(score_case, names), strict=True))
    for name, result in results.items():
        if result.faults:
            print(f"WRONG    {name}", *result.faults, sep="\n             ")
        elif result.is_doubted:
            print(f"doubted  {name}")
    right = {name for name in names if not results[name].faults}
    leaking = {name for name in names if answers.get(name)}
    healthy = {name for name in names if answers.get(name) == []}
    doubted = sum(results[name].is_doubted for name in right)
    print(
        f"{len(right)} of {len(names)} right: {len(right & leaking)} of {len(leaking)} leaking, "
        f"{len(right & healthy)} of {len(healthy)} healthy ({doubted} of them doubted)"
    )
    return int(len(right) < len(names))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"score-corpus: {failure}")
