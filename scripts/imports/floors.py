"""Holds a crate to the floors that its first comment draws.

    //! ```text
    //! Floors
    //! hooks, finish    what the program calls
    //! record           the ledger
    //! ```

Each top-level module is on one line, and uses only modules on lower lines. The manual has the
same block.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from .edges import Edge, shown
from .modules import Module

BLOCK = re.compile(r"^```text\nFloors\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MANUAL = "docs/architecture.md"


def faults(crate: Module, edges: list[Edge]) -> Iterator[str]:
    root = crate.source.file
    block = BLOCK.search(first_comment(root))
    if not block:
        return
    listed = [
        (name.strip(), depth)
        for depth, line in enumerate(block[1].splitlines())
        for name in line.strip().split("  ")[0].split(",")
        if name.strip()
    ]
    yield from roll_call(crate, [name for name, _ in listed])
    yield from uses_from_above(edges, dict(listed))
    manual = next((top / MANUAL for top in root.parents if (top / MANUAL).exists()), None)
    if not manual or block[0] not in manual.read_text(encoding="utf-8"):
        yield f"{shown(root)}: its Floors block is not in {MANUAL}, word for word"


def first_comment(file: Path) -> str:
    lines = re.findall(r"^//! ?(.*)$", file.read_text(encoding="utf-8"), re.MULTILINE)
    return "\n".join(lines)


def roll_call(crate: Module, listed: list[str]) -> Iterator[str]:
    root = shown(crate.source.file)
    modules = {name for name, found in crate.children.items() if not found[0].is_test}
    for name in sorted(modules.union(listed)):
        if name not in modules:
            yield f"{root}: the floors list {name}, which is no module"
        elif name not in listed:
            yield f"{root}: {name} is on no floor"
        elif listed.count(name) > 1:
            yield f"{root}: the floors list {name} more than once"


def uses_from_above(edges: list[Edge], depths: dict[str, int]) -> Iterator[str]:
    """The crate's root is above every floor."""
    told = set()
    for edge in edges:
        user, used = (
            source.module[0] if source.module else "crate" for source in (edge.user, edge.definer)
        )
        depth = -1 if used == "crate" else depths.get(used)
        if user == used or user not in depths or depth is None or depth > depths[user]:
            continue
        if (edge.user, edge.name, edge.definer) not in told:
            told.add((edge.user, edge.name, edge.definer))
            yield f"{edge}, but {used} is not below {user}"
