"""The healthy lifetimes and the leaks that scenarios are mixed from.

Their bounds keep the labels fair. What a healthy actor holds has reached its bound, or dwindled,
in the first part of its steps. A leak that could pass for such a structure is forgotten outright.
"""

import math
import random
from collections.abc import Callable
from dataclasses import replace

from scenario import FEWEST_LOSSES, Actor

KIB, MIB = 1 << 10, 1 << 20
OBJECT_WEIGHTS = {
    "buffer": 9,
    "host": 4,
    "event": 2,
    "user_event": 2,
    "sampler": 1,
    "queue": 1,
    "program": 1,
}
# These two keep a run's memory and time small.
MOST_HELD = 2000
MOST_LEAKED = 20_000
# Fewer random losses than this may thin out by chance, as a cache's misses do.
FEWEST_SCATTERED_IN_A_LIST = 40


class Dice(random.Random):
    def log_uniform(self, least: float, most: float) -> int:
        """From `least` to `most`, or `least` where that is the greater."""
        return int(math.exp(self.uniform(math.log(least), math.log(max(least, most) + 1))) + 1e-9)

    def chance(self, probability: float) -> bool:
        return self.random() < probability


def any_actor(dice: Dice, lifetime: str, steps: int, kind: str | None = None) -> Actor:
    kind = kind or dice.choices(list(OBJECT_WEIGHTS), list(OBJECT_WEIGHTS.values()))[0]
    size = dice.log_uniform(8, 8 * KIB) if kind == "host" else dice.log_uniform(64, MIB)
    return Actor(lifetime, kind, steps, smallest=size, largest=size, tidy=dice.chance(0.6))


# For each healthy lifetime, the least number of steps for every object that it may hold.
STEPS_PER_OBJECT = {
    "cache": 12,
    "lru": 10,
    "pool": 10,
    "queue": 6,
    "batch": 4,
    "flush": 4,
    "phases": 12,
    "set_up": 8,
}


def healthy(dice: Dice, lifetime: str, steps: int, kind: str | None = None) -> Actor:
    actor = any_actor(dice, lifetime, steps, kind)
    most = min(MOST_HELD, steps // STEPS_PER_OBJECT[lifetime])
    actor.count = dice.log_uniform(max(1, math.isqrt(most) // 2), most)
    actor.uneven = dice.chance(0.5)
    if dice.chance(0.4):
        actor.smallest = max(1, actor.largest // dice.log_uniform(2, 1000))
    match lifetime:
        case "lru":
            # It searches all its entries in every step.
            actor.count, actor.period = min(actor.count, 256), dice.randint(2, 10)
        case "pool":
            actor.period = max(2, steps // dice.log_uniform(4, 50))
        case "batch":
            actor.period = actor.count
        case "phases":
            actor.period = math.ceil(steps / dice.randint(3, 8))
        case "set_up":
            actor.tidy = False
    return actor


def plain_leak(dice: Dice, steps: int, kind: str | None = None) -> Actor:
    """Loses an object on every step, or on every few."""
    actor = any_actor(dice, "leak", steps, kind)
    actor.listed = dice.chance(0.35)
    period = 1 if dice.chance(0.6) else dice.randint(2, 8)
    actor.losses = min(MOST_LEAKED, max(FEWEST_LOSSES, steps // period))
    return actor


def make_rare(dice: Dice, actor: Actor, most: int) -> Actor:
    actor.losses = dice.log_uniform(FEWEST_LOSSES, min(most, MOST_LEAKED))
    may_scatter = not actor.listed or actor.losses >= FEWEST_SCATTERED_IN_A_LIST
    actor.scattered = may_scatter and dice.chance(0.5)
    return actor


def confine(actor: Actor, first_step: int, end_step: int) -> Actor:
    losses = actor.losses * (end_step - first_step) // actor.end_step
    return replace(
        actor, first_step=first_step, end_step=end_step, losses=max(FEWEST_LOSSES, losses)
    )


def steady(dice: Dice, steps: int) -> list[Actor]:
    return [plain_leak(dice, steps)]


def rare(dice: Dice, steps: int) -> list[Actor]:
    return [make_rare(dice, plain_leak(dice, steps), min(500, steps // 10))]


def bursty(dice: Dice, steps: int) -> list[Actor]:
    actor = make_rare(dice, plain_leak(dice, steps), min(100, steps // 10))
    actor.count = dice.log_uniform(3, min(200, steps // actor.losses))
    actor.uneven = dice.chance(0.7)
    return [actor]


def late(dice: Dice, steps: int) -> list[Actor]:
    length = max(FEWEST_LOSSES, int(steps * dice.uniform(0.1, 0.5)))
    return [confine(plain_leak(dice, steps), steps - length, steps)]


def early(dice: Dice, steps: int) -> list[Actor]:
    length = max(FEWEST_LOSSES, int(steps * dice.uniform(0.05, 0.5)))
    # In a list, it would be a cache that has filled.
    return [replace(confine(plain_leak(dice, steps), 0, length), listed=False)]


def after_peak(dice: Dice, steps: int) -> list[Actor]:
    """The leak's helper first makes and releases more than the leak ever comes to."""
    leak = plain_leak(dice, steps - 2)
    leak = replace(leak, first_step=2, end_step=steps, losses=min(leak.losses, MOST_HELD))
    peak = replace(leak, lifetime="batch", first_step=0, end_step=2, period=2)
    peak.losses, peak.listed = 0, False
    excess = int(leak.losses * dice.uniform(1.2, 4))
    if leak.object in ("buffer", "host") and dice.chance(0.6):
        leak.smallest = leak.largest = min(leak.largest, 32 * KIB)
        peak.count = 2
        peak.smallest = peak.largest = leak.largest * excess // peak.count
    else:
        peak.count = excess
    return [leak, peak]


def shared_helper(dice: Dice, steps: int) -> list[Actor]:
    leak = plain_leak(dice, steps)
    if dice.chance(0.5):
        make_rare(dice, leak, steps // 4)
    return [leak, healthy(dice, dice.choice(list(STEPS_PER_OBJECT)), steps, leak.object)]


def missed_release(dice: Dice, steps: int) -> list[Actor]:
    """A healthy structure that now and then drops an object without releasing it."""
    actor = healthy(dice, dice.choice(["batch", "queue", "flush", "lru"]), steps)
    # It can leak only when it releases, so it must do that often.
    actor.count = min(actor.count, steps // 100)
    if actor.lifetime == "batch":
        actor.period = actor.count
    actor.listed = dice.chance(0.25)
    make_rare(dice, actor, steps // actor.count // 4)
    # The last losses may fall due after the last release.
    actor.losses += 4
    return [actor]


def random_size(dice: Dice, steps: int) -> list[Actor]:
    actor = plain_leak(dice, steps, dice.choice(["buffer", "buffer", "host"]))
    actor.largest = max(actor.largest, KIB)
    actor.smallest = max(1, actor.largest // dice.log_uniform(10, 100_000))
    return [actor]


def on_threads(dice: Dice, steps: int) -> list[Actor]:
    """For a loop that several threads run."""
    return [make_rare(dice, plain_leak(dice, steps), min(steps, MOST_HELD))]


# Each leak's actors, of which the first leaks, and the fewest steps that it needs.
LEAKS: dict[str, tuple[Callable[[Dice, int], list[Actor]], int]] = {
    "steady": (steady, 14),
    "rare": (rare, 100),
    "bursty": (bursty, 100),
    "late": (late, 24),
    "early": (early, 24),
    "after_peak": (after_peak, 16),
    "shared_helper": (shared_helper, 24),
    "missed_release": (missed_release, 100),
    "random_size": (random_size, 14),
    "threads": (on_threads, 14),
}
