"""One file's use of another."""

import os
from dataclasses import dataclass
from pathlib import Path


def shown(path: Path) -> str:
    """The path from the working directory, where it is below that."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


@dataclass(frozen=True, order=True)
class Source:
    """A file, and the names of the modules that lead to it from its crate's root."""

    file: Path
    module: tuple[str, ...]


@dataclass(frozen=True, order=True)
class Edge:
    user: Source
    line: int
    name: str
    definer: Source

    def __str__(self) -> str:
        return f"{shown(self.user.file)}:{self.line} uses {self.name} of {shown(self.definer.file)}"
