"""Runs one test again and again. All that needs pytest's private parts is here."""

from __future__ import annotations

import contextlib
import unittest
import warnings
from typing import Any, cast

import pytest
from _pytest._code.code import ReprExceptionInfo, ReprFileLocation
from _pytest.runner import runtestprotocol


class Runs:
    """Each run has its own function fixtures. Wider ones stay set up until `finish`."""

    def __init__(self, item: pytest.Function) -> None:
        self._item = item
        # pytest makes a new TestCase for each run, but only one instance of any other class.
        is_plain = item.cls is not None and not issubclass(item.cls, unittest.TestCase)
        self._attributes = getattr(item.instance, "__dict__", {}) if is_plain else {}
        self._fresh_attributes = dict(self._attributes)
        # The first run is the one that is reported, as it would be without the plugin.
        self.reports = self._run()

    def _run(self) -> list[pytest.TestReport]:
        reports = runtestprotocol(self._item, log=False, nextitem=cast("Any", self._item.parent))
        self._attributes.clear()
        self._attributes.update(self._fresh_attributes)
        return reports

    def passed(self) -> bool:
        return len(self.reports) == 3 and all(report.passed for report in self.reports)

    def again(self) -> str | None:
        """Gives the reason if this run did not pass. Its output and warnings are dropped."""
        item = self._item
        sections, properties = len(item._report_sections), len(item.user_properties)
        with warnings.catch_warnings(record=True):
            reports = self._run()
        del item._report_sections[sections:], item.user_properties[properties:]
        for report in reports:
            if not report.passed:
                crash = getattr(report.longrepr, "reprcrash", None)
                return str(crash.message).partition("\n")[0] if crash else report.outcome
        return None

    def fail(self, message: str, file: str | None = None, line: int | None = None) -> None:
        """Makes the test's call a failure, at that line."""

        def fail() -> None:
            raise pytest.fail.Exception(message, pytrace=False) from None

        call = pytest.CallInfo.from_call(fail, "call")
        report = self._replace(1, call)
        if traceback := getattr(report.longrepr, "reprtraceback", None):
            path, first_line, _ = self._item.reportinfo()
            file, line = (file, line) if file and line else (str(path), (first_line or 0) + 1)
            crash = ReprFileLocation(file, line, message.partition("\n")[0])
            report.longrepr = ReprExceptionInfo(reprtraceback=traceback, reprcrash=crash)

    def finish(self, nextitem: pytest.Item | None) -> None:
        """Tears down the fixtures that the next test does not share."""
        item, session = self._item, self._item.session
        is_stopping = session.shouldfail or session.shouldstop
        capture = item.config.pluginmanager.get_plugin("capturemanager")
        sections = len(item._report_sections)
        with capture.item_capture("teardown", item) if capture else contextlib.nullcontext():
            call = pytest.CallInfo.from_call(
                lambda: session._setupstate.teardown_exact(None if is_stopping else nextitem),
                "teardown",
                reraise=(pytest.exit.Exception, KeyboardInterrupt),
            )
        if call.excinfo and self.reports[-1].passed:
            self._replace(-1, call)
        else:
            captured = item._report_sections[sections:]
            self.reports[-1].sections += [
                (f"Captured {key} {when}", text) for when, key, text in captured
            ]

    def _replace(self, index: int, call: pytest.CallInfo[Any]) -> pytest.TestReport:
        report: pytest.TestReport = self._item.ihook.pytest_runtest_makereport(
            item=self._item, call=call
        )
        report.duration = self.reports[index].duration
        self.reports[index] = report
        return report
