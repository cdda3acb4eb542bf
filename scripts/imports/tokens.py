"""Splits Rust source into words, literals and punctuation, without its comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

TOKEN = re.compile(
    r"""
      (?P<space>   \s+ | //[^\n]* )
    | (?P<comment> /\* )
    | [bc]?r(?P<fence>\#*)".*?"(?P=fence)
    | [bc]?"(?:\\.|[^"\\])*"
    | b?'(?:\\.[^']*|[^'\\])'
    | (?:r\#|\$|')?\w+
    | ::
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    text: str
    line: int


def tokens(source: str) -> Iterator[Token]:
    """A literal keeps its quotes, a lifetime its tick and a macro's variable its `$`."""
    at, line = 0, 1
    while found := TOKEN.match(source, at):
        end = end_of_comment(source, at) if found["comment"] else found.end()
        if not found["space"] and not found["comment"]:
            yield Token(re.sub(r"^r#(?=\w)", "", found[0]), line)
        line += source.count("\n", at, end)
        at = end


def end_of_comment(source: str, start: int) -> int:
    """Rust's block comments nest."""
    depth = 0
    for mark in COMMENT_MARK.finditer(source, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(source)
