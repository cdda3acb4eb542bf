"""Reads a crate into modules: what each defines, imports and mentions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .edges import Source
from .tokens import Token, tokens

ITEM_KEYWORDS = {"const", "enum", "fn", "static", "struct", "trait", "type", "union"}
ONLY_IN_TESTS = re.compile(r"cfg\((test\)|all\((\w+,)*test[,)])")
ONLY_ON_ARCH = re.compile(r'cfg\(target_arch="(\w+)"\)')
OPENERS, CLOSERS = {"(", "[", "{"}, {")", "]", "}"}


class Mention(NamedTuple):
    path: tuple[str, ...]
    line: int
    # The token after the path, which tells a call or a macro from a variable.
    followed_by: str


@dataclass(eq=False)
class Module:
    source: Source
    parent: Module | None = None
    is_test: bool = False
    # The one processor for which it is compiled, if there is only one.
    arch: str | None = None
    # Under `cfg`, one name can stand for several modules or imports.
    children: defaultdict[str, list[Module]] = field(default_factory=lambda: defaultdict(list))
    imports: defaultdict[str, list[tuple[str, ...]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    globs: list[tuple[str, ...]] = field(default_factory=list)
    items: set[str] = field(default_factory=set)
    # The `macro_rules!` that this module and its children can call by name, with their definers.
    macros: dict[str, Module] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)
    mentions: list[Mention] = field(default_factory=list)

    def root(self) -> Module:
        return self.parent.root() if self.parent else self

    def is_built_with(self, other: Module) -> bool:
        return self.arch is None or other.arch in {None, self.arch}

    def walk(self) -> Iterator[Module]:
        yield self
        for namesakes in self.children.values():
            for child in namesakes:
                yield from child.walk()


def read_crate(root: Path) -> Module:
    module = Module(Source(root, ()))
    Reader(root).body(module, root.parent)
    return module


def is_name(text: str) -> bool:
    return text.removeprefix("$").isidentifier()


class Reader:
    """A cursor in one file. A `use` inside a function counts for its whole module."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.tokens: list[Token] = list(tokens(file.read_text(encoding="utf-8")))
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.tokens[at].text if 0 <= at < len(self.tokens) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def group(self) -> str:
        """Passes a bracket and all up to its partner, and returns that text without spaces."""
        text, depth = self.take(), 1
        while depth and self.peek():
            depth += (self.peek() in OPENERS) - (self.peek() in CLOSERS)
            text += self.take()
        return text

    def body(self, module: Module, folder: Path) -> None:
        """Reads to the end of the module, whose children's files are in `folder`."""
        depth = 0
        while self.peek() and depth >= 0:
            attributes = self.attributes(module)
            is_test = any(ONLY_IN_TESTS.match(attribute) for attribute in attributes)
            is_public = self.visibility()
            if self.peek() == "mod" and is_name(self.peek(1)):
                self.child(module, folder, attributes, is_test)
            elif is_test:
                self.skip_item()
            elif self.peek() == "use" and self.peek(1) != "<":
                self.take()
                self.use_tree(module, (), is_public)
            elif self.peek() == "macro_rules":
                self.macro(module, attributes)
            elif self.peek() in ITEM_KEYWORDS:
                self.item(module, is_top_level=depth == 0)
            elif is_name(self.peek()):
                self.mention(module)
            else:
                depth += (self.peek() in OPENERS) - (self.peek() in CLOSERS)
                self.take()

    def attributes(self, module: Module) -> list[str]:
        found = []
        while self.peek() == "#" and self.peek(1) == "[":
            self.take()
            start = self.at
            found.append(self.group()[1:-1])
            # A derive's arguments can be expressions. Their bare words are its own keywords.
            end, self.at = self.at, start
            while self.at < end:
                if is_name(self.peek()) and (self.peek(1) == "::" or self.peek()[0].isupper()):
                    self.mention(module)
                else:
                    self.take()
        return found

    def visibility(self) -> bool:
        if self.peek() != "pub":
            return False
        self.take()
        # `pub (crate::A, B)` is a public field, whose type is a tuple.
        if self.peek() == "(" and (self.peek(1) == "in" or self.peek(2) == ")"):
            self.group()
        return True

    def skip_item(self) -> None:
        """Passes an item, a statement or a field."""
        ends = {";", ","} if self.peek(1) == ":" else {";"}
        while self.peek() and self.peek() not in CLOSERS:
            passed = self.group() if self.peek() in OPENERS else self.take()
            if passed in ends or passed.startswith("{"):
                return

    def child(self, parent: Module, folder: Path, attributes: list[str], is_test: bool) -> None:
        self.take()
        name = self.take()
        module = Module(parent.source, parent, is_test or parent.is_test, macros={**parent.macros})
        conditions = (ONLY_ON_ARCH.fullmatch(attribute) for attribute in attributes)
        module.arch = next((found[1] for found in conditions if found), parent.arch)
        if self.take() == "{":
            self.body(module, folder / name)
        elif not name.startswith("$"):
            given = [text[6:-1] for text in attributes if text.startswith('path="')]
            if given:
                file = (self.file.parent / given[0]).resolve()
            elif (folder / name / "mod.rs").exists():
                file = folder / name / "mod.rs"
            else:
                file = folder / f"{name}.rs"
            module.source = Source(file, (*parent.source.module, name))
            Reader(file).body(module, file.parent if given else folder / name)
        parent.children[name].append(module)
        if "macro_use" in attributes:
            parent.macros.update(module.macros)

    def use_tree(self, module: Module, path: tuple[str, ...], is_public: bool) -> None:
        while self.peek() == "::" or is_name(self.peek()) and self.peek() != "as":
            segment = self.take()
            if segment != "::" and (segment != "self" or not path):
                path += (segment,)
        if self.peek() == "{":
            while self.take() in {"{", ","} and self.peek() != "}":
                self.use_tree(module, path, is_public)
            if self.peek(-1) != "}":
                self.take()
        elif self.peek() == "*":
            self.take()
            module.globs.append(path)
        elif path:
            name, line = path[-1], self.tokens[self.at - 1].line
            if self.peek() == "as":
                self.take()
                name = self.take()
            module.imports[name].append(path)
            if not is_public:
                module.mentions.append(Mention(path, line, ";"))

    def macro(self, module: Module, attributes: list[str]) -> None:
        name = self.peek(2)
        self.at += 3
        module.macros[name] = module
        if any(attribute.startswith("macro_export") for attribute in attributes):
            module.root().macros[name] = module

    def item(self, module: Module, is_top_level: bool) -> None:
        keyword, is_pointer = self.peek(), self.peek(-1) in {"*", "raw"}
        self.take()
        if keyword == "static" and self.peek() == "mut":
            self.take()
        qualifies_function = self.peek() in {"fn", "unsafe", "extern", "async"}
        if is_name(self.peek()) and not is_pointer and not qualifies_function:
            name = self.take()
            if is_top_level:
                module.items.add(name)

    def mention(self, module: Module) -> None:
        before, line = self.peek(-1), self.tokens[self.at].line
        is_member = before == "::" or before == "." and self.peek(-2) != "."
        path = [self.take()]
        while self.peek() == "::" and is_name(self.peek(1)):
            self.take()
            path.append(self.take())
        if is_member:
            return
        if len(path) == 1 and (self.peek() == ":" or before in {"let", "for", "|"}):
            module.variables.add(path[0])
        if len(path) > 1 or self.peek() != ":":
            module.mentions.append(Mention(tuple(path), line, self.peek()))
