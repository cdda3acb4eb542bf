"""Follows a crate's paths, through imports and re-exports, to the files that define the items."""

from collections.abc import Iterator
from typing import NamedTuple

from .edges import Edge
from .modules import Mention, Module


class Item(NamedTuple):
    module: Module
    name: str


Meaning = Module | Item
# The look-ups under way. Globs may lead round and round.
Trail = frozenset[tuple[Module, str]]


def edges(crate: Module) -> list[Edge]:
    found = {
        Edge(module.source, mention.line, item.name, item.module.source)
        for module in crate.walk()
        if not module.is_test
        for mention in module.mentions
        for item in items(module, mention)
        if item.module.source != module.source and module.is_built_with(item.module)
    }
    return sorted(found)


def items(module: Module, mention: Mention) -> Iterator[Item]:
    """Naming a module is no use of it; naming something in it is."""
    name = mention.path[0]
    if len(mention.path) == 1:
        if mention.followed_by == "!" and name in module.macros:
            yield Item(module.macros[name], f"{name}!")
            return
        if name in module.variables and name.islower() and mention.followed_by not in {"(", "!"}:
            return
    yield from (found for found in follow(module, mention.path) if isinstance(found, Item))


def follow(start: Module, path: tuple[str, ...], trail: Trail = frozenset()) -> list[Meaning]:
    """What a path can mean. A path into another crate means nothing."""
    if not path:
        return []
    meanings = look_up(start, path[0], trail)
    for name in path[1:]:
        modules = [meaning for meaning in meanings if isinstance(meaning, Module)]
        if not modules:
            # The rest names a variant or an associated item.
            break
        meanings = [found for module in modules for found in member(module, name, trail)]
    return meanings


def member(module: Module, name: str, trail: Trail) -> list[Meaning]:
    """The crate compiles, so a name that is nowhere to be seen was defined there by a macro."""
    if name.startswith("$"):
        # A macro's variable, which may stand for anything.
        return []
    found = look_up(module, name, trail)
    return found if found or name in module.imports else [Item(module, name)]


def look_up(module: Module, name: str, trail: Trail) -> list[Meaning]:
    if name in {"crate", "$crate"}:
        return [module.root()]
    if name == "self":
        return [module]
    if name == "super":
        return [module.parent] if module.parent else []
    found: list[Meaning] = [child for child in module.children.get(name, []) if not child.is_test]
    if name in module.items:
        found.append(Item(module, name))
    if (module, name) not in trail:
        trail |= {(module, name)}
        for path in module.imports.get(name, []):
            found += follow(module, path, trail)
        if not found and name not in module.imports:
            found += through_globs(module, name, trail)
    is_macro_path = module.parent is None or (name,) in module.imports.get(name, [])
    if not found and is_macro_path and name in module.macros:
        found.append(Item(module.macros[name], f"{name}!"))
    return found


def through_globs(module: Module, name: str, trail: Trail) -> Iterator[Meaning]:
    for glob in module.globs:
        for other in follow(module, glob, trail):
            if isinstance(other, Module):
                yield from look_up(other, name, trail)
