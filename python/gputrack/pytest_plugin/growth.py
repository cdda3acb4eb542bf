"""Decides whether a test goes on keeping more. All the plugin's thresholds are here.

This differs from the judge that gives a report its verdicts, because the evidence differs. The judge
gets one finished run, in which it does not know where a cycle begins or which blocks are still in
use. It has to infer both from many calls and from the ages of the live blocks. The plugin runs the
cycle itself. It reads exact levels between identical runs, after the test's fixtures and garbage
are gone, and can ask for more runs until it knows. So it can clear a test after three repeats,
which are too few for the judge, and it needs no rule about start-up, ages or slopes.

Both get from the same code which sites count, whose they are, and which are known caches.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from statistics import median_low

from gputrack.pytest_plugin.shim import Site

WARMUPS = 1
REPEATS = 3
# PyTorch gives each of its 32 streams a workspace.
MAX_REPEATS = 40
# Further repeats must not fill the device for the tests that follow.
MOST_KEPT = 2 << 30
# A level that rises on only some repeats must do so this often to be a leak. It must also keep up
# this share of its pace in the later half of the repeats, as a cache with random keys does not.
FEWEST_RISES = 3
LEAST_PACE = 0.75
# The share of some sites' rise that must also show in the total of their API and resource.
LEAST_SHARE = 0.5

# How one repeat changed the sites' levels, by their numbers.
Change = Mapping[int, int]


class Trend:
    """How one level moved. A rise is a repeat that took it above all earlier levels for good.

    A level that only wanders has hardly any, since it returns to where it has been.
    """

    def __init__(self, steps: Sequence[int]) -> None:
        levels = [0, *accumulate(steps)]
        self.repeats, self.gain = len(steps), levels[-1]
        highest_so_far = list(accumulate(levels, max))
        lowest_to_come = list(accumulate(reversed(levels), min))[::-1]
        self.rises = [at for at in range(len(steps)) if lowest_to_come[at + 1] > highest_so_far[at]]
        self.amount = median_low([steps[at] for at in self.rises] or [0])
        self._intervals = [later - at for at, later in zip(self.rises, self.rises[1:])] or [1]

    @property
    def period(self) -> float:
        return sum(self._intervals) / len(self._intervals)

    def is_rising(self, patience: int) -> bool:
        """Whether it has been quiet for less than so many of its longest intervals.

        One rise may be the first of a period that began with the warm-up.
        """
        quiet = patience + WARMUPS if len(self.rises) == 1 else patience * max(self._intervals)
        return bool(self.rises) and self.repeats - 1 - self.rises[-1] < quiet

    def is_sure(self) -> bool:
        earlier = sum(at < self.repeats // 2 for at in self.rises)
        keeps_pace = earlier > 0 and len(self.rises) - earlier >= LEAST_PACE * earlier
        return len(self.rises) == self.repeats or (
            len(self.rises) >= FEWEST_RISES and keeps_pace and self.is_rising(patience=1)
        )


@dataclass
class Growth:
    """Of one API and resource. Its amounts are for each repeat that kept more."""

    amount: int
    trend: Trend
    # Each site that has a share in it, the largest first.
    shares: list[tuple[Site, int]]

    @property
    def site(self) -> Site:
        return self.shares[0][0]

    @property
    def is_sure(self) -> bool:
        return self.trend.is_sure()


def change(before: Sequence[int], after: Sequence[int]) -> Change:
    levels = enumerate(zip_longest(before, after, fillvalue=0))
    return {site: new - old for site, (old, new) in levels if new != old}


def find(changes: Sequence[Change], sites: Iterable[Site], patience: int) -> list[Growth]:
    """What may still be growing. The application's own comes first, and bytes before counts."""
    groups = defaultdict(list)
    for site in sites:
        groups[site.total].append(site)
    found = filter(None, (of_group(changes, group, patience) for group in groups.values()))
    return sorted(
        found, key=lambda it: (not it.site.is_applications, not it.site.is_bytes, -it.amount)
    )


def of_group(changes: Sequence[Change], sites: Sequence[Site], patience: int) -> Growth | None:
    """Sites are judged together, since a full cache drops from one what it gains at another."""

    def trend(sites: Sequence[Site]) -> Trend:
        return Trend([sum(change.get(site.id, 0) for site in sites) for change in changes])

    total, each = trend(sites), {site: trend([site]) for site in sites}
    sure = [site for site in sites if each[site].is_sure()]
    rising = sure or [site for site in sites if each[site].is_rising(patience)]
    # What other sites hold may come and go by more than the leak, as pending work does.
    part = trend(rising)
    is_steady = len(total.rises) == total.repeats
    if not is_steady and part.is_rising(patience) and total.gain >= LEAST_SHARE * part.gain:
        total = part
    if not total.is_rising(patience):
        return None
    shares = {site: each[site].amount for site in sure} or {
        site: it.gain // len(total.rises) for site, it in each.items() if it.gain > 0
    }
    return Growth(total.amount, total, Counter(shares).most_common())


def most_bytes(growths: Iterable[Growth]) -> float:
    """Per repeat, of one kind of memory. A driver may back a buffer with another kind."""
    kinds: dict[str, float] = defaultdict(float)
    for it in growths:
        kinds[it.site.resource] += it.amount / it.trend.period if it.site.is_bytes else 0
    return max(kinds.values(), default=0)


def goes_on(suspects: Sequence[Growth], changes: Sequence[Change]) -> bool:
    """Whether another repeat is needed, and there is room for what it may keep."""
    just_rose = [it for it in suspects if it.trend.rises[-1] == len(changes) - 1]
    kinds: Counter[str] = Counter()
    for it in just_rose:
        kinds[it.site.resource] += it.trend.gain if it.site.is_bytes else 0
    return bool(suspects) and max(kinds.values(), default=0) < MOST_KEPT
