"""Repeats each test, and fails it if it keeps more every time."""

from __future__ import annotations

import gc
import json
from collections.abc import Sequence
from dataclasses import asdict

import pytest

from gputrack.pytest_plugin import growth, launch, shim, summary, wording
from gputrack.pytest_plugin.allowance import Allowance
from gputrack.pytest_plugin.growth import Change, Growth
from gputrack.pytest_plugin.runs import Runs
from gputrack.pytest_plugin.summary import Result

# Further repeats must not fill the device for the tests that follow.
MOST_KEPT = 2 << 30


class NotRepeatable(Exception):
    pass


class Checker:
    def __init__(self, config: pytest.Config) -> None:
        if not shim.is_loaded():
            raise pytest.UsageError(
                "--gputrack came too late to preload its shim; give it on the command line or in "
                "addopts, or start pytest with `gputrack run --`"
            )
        shim.record_at_once()
        self._shim, self._options = shim.Shim(), config.option
        log = config.option.gputrack_log
        try:
            self._log = log.open("ab", buffering=0) if log else None
        except OSError as error:
            raise pytest.UsageError(f"--gputrack-log: {error}") from error
        # The sites that the test has changed, and those of them that count.
        self._asked: set[int] = set()
        self._sites: dict[int, shim.Site] = {}
        self._timeout: object = None
        self._has_failed_subtest = self._is_repeating = False

    def pytest_unconfigure(self) -> None:
        if self._log:
            self._log.close()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Only subtests are reported while a test runs."""
        self._has_failed_subtest |= report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """A subtest that passes is shown once."""
        return ("", "", "") if self._is_repeating and report.passed else None

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: object) -> None:
        """pytest-timeout's time is for one run, so each repeat gets it afresh."""
        self._timeout = None if getattr(settings, "func_only", False) else settings

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        launch.restore_environment()
        if not isinstance(item, pytest.Function) or item.get_closest_marker("gputrack_skip"):
            self._timeout = None
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self._has_failed_subtest, calls = False, self._shim.calls()
        runs, result = Runs(item), None
        if runs.passed() and not self._has_failed_subtest:
            self._is_repeating = True
            result = self._check(item, runs, self._shim.calls() != calls)
            self._is_repeating = False
        runs.finish(nextitem)
        if result:
            summary.attach(result, runs.reports[-1])
        for report in runs.reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        self._timeout = None
        return True

    def _check(self, item: pytest.Function, runs: Runs, uses_gpu: bool) -> Result | None:
        try:
            allowance = Allowance.of(item)
        except ValueError as error:
            runs.fail(str(error))
            return None
        changes: list[Change] = []
        self._asked, self._sites = set(), {}
        try:
            found = self._measure(item, runs, allowance, changes) if uses_gpu else []
            leaks = allowance.excess([it for it in found if not it.site.cache])
            if leaks:
                sites = self._shim.sites(wording.sites_shown(leaks), with_stacks=True)
                message, place = wording.failure(leaks, sites, len(changes), allowance.limit, item)
                runs.fail(message, *place)
            caches = sorted({it.site.cache for it in found if it.site.cache})
            state = "leaking" if leaks else "clean" if uses_gpu else "idle"
            self._write_log(item, changes)
            return Result(state, [f"fills {cache}" for cache in caches], self._shim.gaps())
        except NotRepeatable as error:
            return Result("unchecked", [f"not checked, since a repeat did not pass: {error}"], [])
        except shim.NotRecording:
            return Result("unchecked", [], ["the shim stopped recording"])

    def _again(self, item: pytest.Function, runs: Runs) -> None:
        if timeout := self._timeout:
            item.ihook.pytest_timeout_cancel_timer(item=item)
            item.ihook.pytest_timeout_set_timer(item=item, settings=timeout)
        if reason := runs.again() or ("a subtest failed" if self._has_failed_subtest else None):
            raise NotRepeatable(reason)

    def _measure(
        self, item: pytest.Function, runs: Runs, allowance: Allowance, changes: list[Change]
    ) -> list[Growth]:
        """Repeats the test, and goes on while it keeps more: a bounded cache stops in the end."""
        for _ in range(self._options.gputrack_warmups - 1):
            self._again(item, runs)
        gc.collect()
        before, found, is_suspect = self._shim.levels(), list[Growth](), False
        fewest, most = self._options.gputrack_repeats, self._options.gputrack_max_repeats
        while len(changes) < fewest or (is_suspect and len(changes) < most):
            try:
                self._again(item, runs)
            except NotRepeatable:
                # The leak itself may have used up the memory.
                if len(changes) >= fewest:
                    break
                raise
            after = self._shim.levels()
            # A collection is slow in a large program, and can only lower the levels.
            if self._find([*changes, growth.change(before, after)]):
                gc.collect()
                after = self._shim.levels()
            changes.append(growth.change(before, after))
            before, found = after, self._find(changes)
            leaks = allowance.excess([it for it in found if not it.site.cache])
            if len(changes) == 1:
                self._shim.renew_stacks([site.id for it in leaks for site, _ in it.shares])
            is_suspect = bool(leaks) and growth.most_bytes(leaks) * len(changes) < MOST_KEPT
        return found

    def _find(self, changes: Sequence[Change]) -> list[Growth]:
        changed = set[int]().union(*changes)
        if not changed <= self._asked:
            self._asked, self._sites = changed, self._shim.sites(changed)
        return growth.find(changes, self._sites.values())

    def _write_log(self, item: pytest.Item, changes: Sequence[Change]) -> None:
        if self._log:
            sites = self._sites.values()
            rows = [
                asdict(site) | {"kept": [it.get(site.id, 0) for it in changes]} for site in sites
            ]
            line = {"test": item.nodeid, "repeats": len(changes), "sites": rows}
            self._log.write(json.dumps(line).encode() + b"\n")
