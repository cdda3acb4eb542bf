"""Finds circles among files, and among the sibling modules of each depth."""

from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

from .edges import Edge, Source, shown

# For each user and each thing that it uses, the edges between them.
Graph = defaultdict[str, defaultdict[str, list[Edge]]]


def faults(edges: list[Edge]) -> Iterator[str]:
    files: Graph = defaultdict(lambda: defaultdict(list))
    siblings: Graph = defaultdict(lambda: defaultdict(list))
    for edge in edges:
        files[shown(edge.user.file)][shown(edge.definer.file)].append(edge)
        depth = len(commonprefix([edge.user.module, edge.definer.module]))
        siblings[sibling(edge.user, depth)][sibling(edge.definer, depth)].append(edge)

    told = []
    for what, graph in [("files", files), ("modules", siblings)]:
        for members in circles(graph):
            steps = [graph[a][b] for a in members for b in members if b in graph[a]]
            involved = {edge for step in steps for edge in step}
            if involved not in told:
                told.append(involved)
                lines = "".join(f"\n  {describe(step)}" for step in steps)
                yield f"A circle of {len(members)} {what}: {', '.join(members)}{lines}"


def sibling(source: Source, depth: int) -> str:
    """The module at that depth that holds the file. A parent's own file stands beside them."""
    if len(source.module) == depth:
        return shown(source.file)
    return "::".join(source.module[: depth + 1])


def circles(graph: Graph) -> list[list[str]]:
    """The largest sets whose members all reach each other."""
    reach = {node: reachable(graph, node) for node in list(graph)}
    found = {
        tuple(sorted(other for other in reached if node in reach.get(other, ())))
        for node, reached in reach.items()
    }
    return [list(members) for members in sorted(found) if len(members) > 1]


def reachable(graph: Graph, start: str) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = graph[waiting.pop()].keys() - reached
        reached |= new
        waiting += new
    return reached


def describe(step: list[Edge]) -> str:
    others = sorted({edge.name for edge in step} - {step[0].name})
    return f"{step[0]} (also {', '.join(others)})" if others else str(step[0])
