"""Everything that is wrong with the imports under one folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from . import c_calls, circles, floors, resolve
from .modules import Module, read_crate

# Other C files are test programs, in which a plugin may well call back into its host.
C_FOLDER = "cuda_stubs"


class Unreadable(Exception):
    """A folder that has nothing to check, which must not pass for a clean one."""


def faults(folder: Path) -> Iterator[str]:
    files = list(files_under(folder.resolve()))
    rust = [file for file in files if file.suffix == ".rs"]
    c = [file for file in files if file.suffix == ".c" and C_FOLDER in file.parts]
    if not rust and not c:
        raise Unreadable(f"{folder} has no source files")
    for crate in crates(rust):
        edges = resolve.edges(crate)
        yield from circles.faults(edges)
        yield from floors.faults(crate, edges)
    for parent in sorted({file.parent for file in c}):
        siblings = [file for file in c if file.parent == parent]
        yield from circles.faults(list(c_calls.edges(siblings)))


def files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "target" and name[0] != ".")
        yield from (Path(parent, name) for name in sorted(names))


def crates(files: list[Path]) -> Iterator[Module]:
    """Besides lib.rs and main.rs, any file that is no crate's module is a crate's root."""
    seen: set[Path] = set()
    for file in sorted(files, key=lambda file: file.name not in {"lib.rs", "main.rs"}):
        if file not in seen:
            crate = read_crate(file)
            seen.update(module.source.file for module in crate.walk())
            yield crate
