"""What a test keeps on every repeat."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_low

from gputrack.pytest_plugin.shim import Site

# How one repeat changed the sites' levels, by their numbers.
Change = Mapping[int, int]


@dataclass
class Growth:
    """Of one API and resource. Its amounts are per repeat."""

    amount: int
    # Each site that has a share in it, the largest first.
    shares: list[tuple[Site, int]]

    @property
    def site(self) -> Site:
        return self.shares[0][0]


def change(before: Sequence[int], after: Sequence[int]) -> Change:
    levels = enumerate(zip_longest(before, after, fillvalue=0))
    return {site: new - old for site, (old, new) in levels if new != old}


def find(changes: Sequence[Change], sites: Iterable[Site]) -> list[Growth]:
    """The application's own objects and memory come first, and bytes before counts."""
    groups = defaultdict(list)
    for site in sites:
        groups[site.total].append(site)
    found = filter(None, (of_group(changes, group) for group in groups.values()))
    return sorted(
        found, key=lambda it: (not it.site.is_applications, not it.site.is_bytes, -it.amount)
    )


def of_group(changes: Sequence[Change], sites: Sequence[Site]) -> Growth | None:
    """Sites are judged together, since a full cache drops from one what it gains at another."""
    rises = {site: [change.get(site.id, 0) for change in changes] for site in sites}
    totals = [sum(repeat) for repeat in zip(*rises.values())]
    steady = {site: median_low(rise) for site, rise in rises.items() if min(rise) > 0}
    if min(totals) > 0:
        amount = median_low(totals)
    else:
        # What other sites hold may come and go by more than the leak, as pending work does.
        amount = sum(steady.values())
        if not steady or 2 * sum(totals) < amount * len(changes):
            return None
    shares = steady or {
        site: sum(rise) // len(rise) for site, rise in rises.items() if sum(rise) > 0
    }
    return Growth(amount, Counter(shares).most_common())


def most_bytes(growths: Iterable[Growth]) -> int:
    """Of one kind of memory. A driver may back a buffer with another kind, which is no more."""
    kinds: Counter[str] = Counter()
    for growth in growths:
        kinds[growth.site.resource] += growth.amount if growth.site.is_bytes else 0
    return max(kinds.values(), default=0)
