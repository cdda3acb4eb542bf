"""Builds the generated program, plays scenarios under the shim, and keeps their ledgers."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from c_compiler import POCL, TEST_PROGRAMS, compile_c
from commands import Failed, execute, read_ledger
from report import Report
from scenario import FEWEST_LOSSES, Scenario

SOURCES = TEST_PROGRAMS / "generated"
TIMEOUT = 120


def build(folder: Path) -> Path:
    actor, hidden = SOURCES / "actor.c", "-fvisibility=hidden"
    library = [SOURCES / "keeper.c", actor, hidden, "-shared", "-fPIC", "-lm"]
    compile_c(folder / "libkeeper.so", *library)
    sources = [SOURCES / "scenario.c", SOURCES / "opencl_objects.c", actor, hidden]
    libraries = [f"-L{folder}", "-Wl,-rpath,$ORIGIN", "-lkeeper", "-lOpenCL", "-lm"]
    return compile_c(folder / "scenario", *sources, *libraries)


def copy_sparsely(source: Path, target: Path) -> None:
    """A ledger is megabytes of zeros, which need take no room on disk."""
    zeros = bytes(4096)
    with source.open("rb") as original, target.open("wb") as copy:
        while page := original.read(len(zeros)):
            if page == zeros:
                copy.seek(len(page), os.SEEK_CUR)
            else:
                copy.write(page)
        copy.truncate()


@dataclass
class Player:
    program: Path
    shim: Path
    keep: Path | None

    def play(self, scenario: Scenario) -> Report:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            output = execute(
                [self.program, *scenario.arguments],
                folder / "scenario",
                TIMEOUT,
                LD_PRELOAD=str(self.shim),
                OCL_ICD_VENDORS=str(POCL),
                GPUTRACK_OUT=scratch,
                GPUTRACK_LIBRARY="libkeeper:keeper",
                GPUTRACK_KEEP_LEDGER="1" if self.keep else "0",
            )
            if not (int(output) >= FEWEST_LOSSES if scenario.leaked else int(output) == 0):
                raise Failed(f"the label is unfair: it leaked on {output} steps")
            if not (report := Report.busiest(folder)):
                raise Failed("no report was written")
            if self.keep:
                kept = self.keep / f"seed-{scenario.seed}"
                kept.mkdir(exist_ok=True)
                copy_sparsely(next(folder.glob("*.ledger")), kept / "ledger")
                (kept / "scenario.json").write_text(json.dumps(asdict(scenario)))
            return report


def kept_scenarios(folder: Path) -> list[Scenario]:
    files = folder.glob("seed-*/scenario.json")
    return sorted((Scenario(**json.loads(f.read_text())) for f in files), key=lambda s: s.seed)


def kept_report(gputrack: Path, folder: Path, scenario: Scenario) -> Report:
    return read_ledger(gputrack, folder / f"seed-{scenario.seed}" / "ledger")
