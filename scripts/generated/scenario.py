"""What tests/programs/generated/scenario.c is told to do, and the right answer for it."""

from dataclasses import asdict, dataclass

# The API that makes each kind of object, and the resource in which a leak of it must be found.
# A `host` object is a block that libkeeper makes; the others are the application's.
OBJECTS = {
    "buffer": ("clCreateBuffer", "device"),
    "event": ("clEnqueueMarkerWithWaitList", "handle"),
    "user_event": ("clCreateUserEvent", "handle"),
    "sampler": ("clCreateSampler", "handle"),
    "queue": ("clCreateCommandQueue", "handle"),
    "program": ("clCreateProgramWithSource", "handle"),
    "host": ("keeper_step", "host"),
}

# With fewer, a leak could not be told from start-up.
FEWEST_LOSSES = 10


@dataclass
class Actor:
    """Makes and releases one kind of object. actor.c has the lifetimes."""

    lifetime: str
    object: str
    end_step: int
    first_step: int = 0
    # Actors with the same helper allocate at the same call site.
    helper: int = 0
    # The most objects that it holds, or that a `leak` makes at once.
    count: int = 1
    period: int = 1
    # Whether counts, keys and demand are random.
    uneven: bool = False
    # The range of the objects' sizes, which are log-uniform.
    smallest: int = 1
    largest: int = 1
    # On how many steps it leaks, and whether those are random or evenly spaced.
    losses: int = 0
    scattered: bool = False
    # Whether what it leaks is in a list that teardown releases, or is forgotten outright.
    listed: bool = False
    # Whether teardown releases what it holds.
    tidy: bool = False

    def argument(self) -> str:
        numbers = asdict(self)
        return f"{numbers.pop('lifetime')}:{numbers.pop('object')}:{settings(numbers)}"


@dataclass
class Loop:
    """The steps in which the actors work, and what surrounds them."""

    seed: int
    steps: int
    threads: int
    # The steps that a thread takes before the next has its turn.
    turn: int
    # Unrelated calls in each step, before the first and after the last.
    work: int
    before: int
    after: int
    # Whether teardown releases the context.
    closes: bool

    def argument(self) -> str:
        return settings(asdict(self))


@dataclass
class Scenario:
    seed: int
    shape: str
    arguments: list[str]
    # The kind of object that leaks, if any does.
    leaked: str | None


def settings(numbers: dict[str, int]) -> str:
    return ",".join(f"{name}={value:d}" for name, value in numbers.items() if value)
