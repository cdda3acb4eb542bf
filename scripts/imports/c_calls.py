"""Finds the C files that use a function which another file of their folder defines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .edges import Edge, Source

NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
# A definition starts in the first column, and its parameters are followed by a brace.
DEFINITION = re.compile(
    r"^(?P<type>(?:__attribute__\(\(.*?\)\)|[\w*])(?:__attribute__\(\(.*?\)\)|[\w\s*])*?)"
    r"\b(?P<name>\w+)\([^;{}]*\)\s*\{",
    re.MULTILINE,
)
# Not a struct's member, which may share a function's name.
WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")


def edges(files: list[Path]) -> Iterator[Edge]:
    code = {Source(file, (file.name,)): without_comments(file) for file in files}
    exporters: defaultdict[str, list[Source]] = defaultdict(list)
    own: defaultdict[Source, set[str]] = defaultdict(set)
    for source, text in code.items():
        for definition in DEFINITION.finditer(text):
            own[source].add(definition["name"])
            if "static" not in definition["type"].split():
                exporters[definition["name"]].append(source)
    for source, text in code.items():
        for number, line in enumerate(text.splitlines(), 1):
            for name in sorted(set(WORD.findall(line)) - own[source]):
                yield from (Edge(source, number, name, other) for other in exporters[name])


def without_comments(file: Path) -> str:
    """Literals go too, and every line keeps its number."""
    text = file.read_text(encoding="utf-8")
    return NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
