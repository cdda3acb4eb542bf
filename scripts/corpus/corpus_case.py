"""What a case of the corpus is made of: a program, and its arguments."""

import importlib.util
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from toolkit import Missing

CORPUS_PROGRAMS = Path(__file__).resolve().parent / "programs"
TEST_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gputrack-tests"

# Builds into a folder, if there is anything to build, and returns the start of a command line.
# Raises Missing where the machine cannot run it.
Program = Callable[[Path], list[object]]


@dataclass
class CorpusCase:
    name: str
    program: Program
    arguments: str
    on_pocl: bool


def python_program(script: str, *packages: str) -> Program:
    def find(_: Path) -> list[object]:
        for package in packages:
            if not importlib.util.find_spec(package):
                raise Missing(f"no {package}")
        return [sys.executable, "-B", CORPUS_PROGRAMS / script]

    return find
