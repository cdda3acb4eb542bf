"""Runs one test again and again. All that needs pytest's private parts is here.

pytest, or a plugin that stands in for it, runs a test's setup, call and teardown. The repeats go
between that call and that teardown, so whoever runs the test still makes and logs its reports.
"""

from __future__ import annotations

import contextlib
import unittest
import warnings
from collections.abc import Iterator
from typing import Any, Literal

import pytest
from _pytest._code.code import ReprExceptionInfo, ReprFileLocation

NO_FAILURES = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class NotRepeatable(Exception):
    """Says why."""


class QuietHooks:
    """The hooks that a repeat and its subtests see. They keep its failures, and log nothing."""

    def __init__(self, hooks: Any, errors: list[BaseException]) -> None:
        self._hooks, self._errors = hooks, errors

    def __getattr__(self, name: str) -> object:
        return getattr(self._hooks, name)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> object:
        """Every report says that it passed, since a plugin that saw a failure would act on it."""
        if call.excinfo and not call.excinfo.errisinstance(NO_FAILURES):
            self._errors.append(call.excinfo.value)
        call.excinfo = None
        return self._hooks.pytest_runtest_makereport(item=item, call=call)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        pass


class Runs:
    """Each run has its own function fixtures. Wider ones stay until pytest's own teardown."""

    def __init__(self, item: pytest.Function) -> None:
        """Comes before the first run's setup."""
        self.item = item
        # pytest makes a new TestCase for each run, but only one instance of any other class.
        is_plain = item.cls is not None and not issubclass(item.cls, unittest.TestCase)
        self._attributes = getattr(item.instance, "__dict__", {}) if is_plain else {}
        self._fresh_attributes = dict(self._attributes)
        self._errors: list[BaseException] = []
        # What pytest's own teardown has to raise: the first teardown's error, or an interrupt.
        self.postponed: BaseException | None = None

    @contextlib.contextmanager
    def torn_down(self) -> Iterator[None]:
        """Ends the first run early, so that others can follow."""
        self._run_hook("teardown", nextitem=self.item.parent)
        self._drop_fixtures()
        self.postponed = next(iter(self._errors), None)
        try:
            yield
        except KeyboardInterrupt as interrupt:
            self.postponed = interrupt
        # Plugins expect a setup before each teardown. This one has no fixtures.
        with self._quietly() as patch:
            patch.setattr(self.item, "fixturenames", [])
            self._run_hook("setup")
        # A TestCase's teardown also expects an instance, which is made on first use.
        _ = self.item.instance

    def again(self) -> None:
        """Raises NotRepeatable if this run does not pass."""
        with self._quietly():
            self._run_phase("setup")
            if not self._errors:
                self._run_phase("call")
            self._run_phase("teardown", nextitem=self.item.parent)
        self._drop_fixtures()
        for error in self._errors:
            if isinstance(error, (KeyboardInterrupt, pytest.exit.Exception)):
                self.postponed = error
        if self._errors:
            first_line = str(self._errors[0]).partition("\n")[0] or type(self._errors[0]).__name__
            self._errors.clear()
            raise NotRepeatable(f"a repeat did not pass: {first_line}")

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[pytest.MonkeyPatch]:
        """Drops what a run prints, records or warns of."""
        item, hooks_for = self.item, self.item.session.gethookproxy
        sections, properties = len(item._report_sections), len(item.user_properties)
        with warnings.catch_warnings(record=True), pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                item.session, "gethookproxy", lambda path: QuietHooks(hooks_for(path), self._errors)
            )
            # It would time the function anew, and add a row to its table.
            if benchmarks := item.config.pluginmanager.get_plugin("pytest-benchmark"):
                patch.setattr(benchmarks, "disabled", True)
            yield patch
        del item._report_sections[sections:], item.user_properties[properties:]

    def _run_phase(self, when: Literal["setup", "call", "teardown"], **arguments: object) -> None:
        """Fixtures such as tmp_path need each phase's report."""
        call = pytest.CallInfo.from_call(lambda: self._run_hook(when, **arguments), when)
        self.item.ihook.pytest_runtest_makereport(item=self.item, call=call)

    def _run_hook(self, when: str, **arguments: object) -> None:
        try:
            getattr(self.item.ihook, f"pytest_runtest_{when}")(item=self.item, **arguments)
        except BaseException as error:  # noqa: BLE001 (pytest's outcomes are no Exceptions)
            self._errors.append(error)
        # A TestCase collects its errors, and does not raise them.
        self._errors += [it.value for it in vars(self.item).pop("_excinfo", None) or []]

    def _drop_fixtures(self) -> None:
        self.item._initrequest()
        self._attributes.clear()
        self._attributes.update(self._fresh_attributes)


def fail(
    item: pytest.Item,
    report: pytest.TestReport,
    message: str,
    file: str | None = None,
    line: int | None = None,
) -> None:
    """Turns the report of a call that passed into a failure at that line."""
    with pytest.raises(pytest.fail.Exception) as failure:
        raise pytest.fail.Exception(message, pytrace=False) from None
    described: Any = item.repr_failure(failure)
    path, first_line, _ = item.reportinfo()
    file, line = (file, line) if file and line else (str(path), (first_line or 0) + 1)
    crash = ReprFileLocation(file, line, message.partition("\n")[0])
    report.longrepr = ReprExceptionInfo(reprtraceback=described.reprtraceback, reprcrash=crash)
    report.outcome = "failed"
    # xfail excuses the test's own failure, and not a leak.
    vars(report).pop("wasxfail", None)
