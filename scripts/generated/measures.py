"""The ways in which a verdict can be wrong, how often each may be, and the table of results."""

from collections.abc import Iterator
from dataclasses import dataclass

from report import Report
from scenario import OBJECTS, Scenario


@dataclass(frozen=True)
class Measure:
    name: str
    of_leaks: bool
    allowed_percent: int


# The leaked resource of the leaking API is neither growing nor inconclusive.
SILENT = Measure("silent", True, 0)
ONLY_INCONCLUSIVE = Measure("only inconclusive", True, 3)
# Some growth is put on a library, where the application leaks.
LIBRARY_BLAMED = Measure("library blamed", True, 0)
# Some finding of a healthy program is growing; or none is, but some is inconclusive.
ACCUSED = Measure("accused", False, 1)
DOUBTED = Measure("doubted", False, 10)
MEASURES = [SILENT, ONLY_INCONCLUSIVE, LIBRARY_BLAMED, ACCUSED, DOUBTED]


@dataclass
class Outcome:
    scenario: Scenario
    calls: int
    mistakes: list[Measure]

    @property
    def leaks(self) -> bool:
        return self.scenario.leaked is not None


def mistakes(scenario: Scenario, report: Report) -> Iterator[Measure]:
    if not scenario.leaked:
        if report.findings(verdict="growing"):
            yield ACCUSED
        elif report.findings(verdict="inconclusive"):
            yield DOUBTED
        return
    api, resource = OBJECTS[scenario.leaked]
    verdicts = {finding["verdict"] for finding in report.findings(api=api, resource=resource)}
    if "growing" not in verdicts:
        yield ONLY_INCONCLUSIVE if "inconclusive" in verdicts else SILENT
    if scenario.leaked != "host" and report.findings(verdict="growing", owner="library"):
        yield LIBRARY_BLAMED


def count(measure: Measure, outcomes: list[Outcome]) -> int:
    return sum(measure in outcome.mistakes for outcome in outcomes)


def table(outcomes: list[Outcome], leaks: bool) -> Iterator[str]:
    """The leaking or the healthy programs' mistakes, by shape."""
    outcomes = [outcome for outcome in outcomes if outcome.leaks == leaks]
    measures = [measure for measure in MEASURES if measure.of_leaks == leaks]
    rows: dict[str, list[Outcome]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.scenario.shape):
        rows.setdefault(outcome.scenario.shape, []).append(outcome)
    names = "  ".join(measure.name for measure in measures)
    yield f"{'leaking' if leaks else 'healthy':16}programs  {names}"
    for shape, row in (rows | {"all": outcomes}).items():
        counts = "  ".join(f"{count(measure, row):{len(measure.name)}}" for measure in measures)
        yield f"  {shape:14}{len(row):8}  {counts}"


def bar(measure: Measure, outcomes: list[Outcome]) -> tuple[bool, str]:
    """Whether the measure is within what is allowed, and a line that says so."""
    programs = sum(outcome.leaks == measure.of_leaks for outcome in outcomes)
    wrong = count(measure, outcomes)
    is_met = 100 * wrong <= measure.allowed_percent * programs
    return is_met, (
        f"{'met' if is_met else 'MISSED':7}{measure.name}: {wrong} of {programs} "
        f"({100 * wrong / max(programs, 1):.1f} %), at most {measure.allowed_percent} %"
    )
