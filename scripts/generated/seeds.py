"""Derives a scenario from a seed."""

from scenario import Actor, Loop, Scenario
from shapes import LEAKS, STEPS_PER_OBJECT, Dice, healthy

FEWEST_CALLS, MOST_CALLS = 20, 1_000_000
# Most runs that would be longer than this are drawn again, to keep a batch short.
LONG_RUN = 50_000
FEWEST_HEALTHY_STEPS = 14
CALLS_PER_ACTOR_STEP = 1.5


def draw_calls(dice: Dice) -> int:
    calls = dice.log_uniform(FEWEST_CALLS, MOST_CALLS)
    return draw_calls(dice) if calls > LONG_RUN and dice.chance(0.6) else calls


def draw_loop(dice: Dice, seed: int, shape: str, calls: int, actors: int) -> Loop:
    threads = 1
    if shape == "threads" or (calls > 500 and dice.chance(0.15)):
        threads = dice.choice([2, 3, 4, 8])
    work = dice.log_uniform(1, min(30, calls // 30)) if dice.chance(0.7) else 0
    # As multiples of the loop's own calls.
    before, after = (20 ** dice.uniform(-1, 1) if dice.chance(0.4) else 0 for _ in range(2))
    calls_in_loop = calls / (1 + before + after)
    steps = int(calls_in_loop / threads / (work + actors * CALLS_PER_ACTOR_STEP))
    steps = max(steps, LEAKS[shape][1] if shape in LEAKS else FEWEST_HEALTHY_STEPS)
    return Loop(
        seed=seed,
        steps=steps,
        threads=threads,
        turn=dice.log_uniform(1 + steps // 1000, steps // 40),
        work=work,
        before=int(before * calls_in_loop),
        after=int(after * calls_in_loop),
        closes=dice.chance(0.7),
    )


def shorten_tail(loop: Loop, leak: Actor) -> None:
    """A list that stopped growing long before the end would be a cache that has filled."""
    fewest_calls = (leak.losses + (leak.end_step - leak.first_step) * loop.work) * loop.threads
    loop.after = min(loop.after, fewest_calls // 2)


def scenario_of(seed: int) -> Scenario:
    """Two seeds in every three leak."""
    dice = Dice(seed)
    leaks = seed % 3 != 0
    shape = dice.choice(list(LEAKS if leaks else STEPS_PER_OBJECT))
    calls = draw_calls(dice)
    bystanders = dice.randint(0, min(3, calls // 100))
    loop = draw_loop(dice, seed, shape, calls, 1 + bystanders)
    actors = LEAKS[shape][0](dice, loop.steps) if leaks else [healthy(dice, shape, loop.steps)]
    if actors[0].listed:
        if shape == "after_peak":
            # A peak on each thread in turn would be a series of batches, and the list one more.
            loop.threads = 1
        shorten_tail(loop, actors[0])
        # Objects that are made with no work in between, and then released, are a batch.
        loop.work = max(loop.work, 1)
    for helper in range(1, 1 + bystanders):
        bystander = healthy(dice, dice.choice(list(STEPS_PER_OBJECT)), loop.steps)
        # Healthy structures share helpers too.
        bystander.helper = 0 if not leaks and dice.chance(0.3) else helper
        actors.append(bystander)
    arguments = [loop.argument(), *(actor.argument() for actor in actors)]
    return Scenario(seed, shape, arguments, actors[0].object if leaks else None)
