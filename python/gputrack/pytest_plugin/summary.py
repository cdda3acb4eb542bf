"""Accounts for the session, and fails one in which a leak could have gone unseen."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

STATES = {
    "leaking": "leaking",
    "inconclusive": "inconclusive",
    "clean": "clean",
    "idle": "with no GPU call",
    "unchecked": "not checked",
    "skipped": "marked gputrack_skip",
}


@dataclass
class Result:
    """What became of a test that passed its first run."""

    state: str
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def unchecked(reason: str) -> Result:
    return Result("unchecked", [f"not checked, since {reason}"])


def attach(result: Result, report: pytest.TestReport) -> None:
    """xdist carries a report's attributes to the controller, if they are plain data."""
    vars(report)["gputrack"] = asdict(result)


class Summary:
    def __init__(self) -> None:
        self._results: list[tuple[str, Result]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # pytest-rerunfailures gives an attempt that does not count an outcome of its own.
        if (fields := vars(report).get("gputrack")) and (report.passed or report.failed):
            self._results.append((report.nodeid, Result(**fields)))

    def _obstacles(self) -> list[str]:
        """Why the session cannot pass, though its tests may have."""
        results = [result for _, result in self._results]
        gaps = dict.fromkeys(gap for result in results for gap in result.gaps)
        if gaps:
            return [f"part of the run was not measured: {gap}" for gap in gaps]
        states = {result.state for result in results} - {"skipped"}
        if states == {"idle"}:
            return ["no GPU call was measured"]
        return ["no test could be repeated"] if states and states <= {"idle", "unchecked"} else []

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._obstacles() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        counts = Counter(result.state for _, result in self._results)
        parts = [f"{counts[state]} {words}" for state, words in STATES.items() if counts[state]]
        terminalreporter.write_line(f"gputrack: {', '.join(parts) or 'no test was checked'}")
        for test, result in self._results:
            for note in result.notes:
                terminalreporter.write_line(f"gputrack: {test}: {note}", yellow=True)
        for obstacle in self._obstacles():
            terminalreporter.write_line(f"gputrack: cannot pass: {obstacle}", red=True, bold=True)
