"""Repeats each test, and fails it if it goes on keeping more."""

from __future__ import annotations

import gc
import json
from collections.abc import Generator, Sequence
from dataclasses import asdict
from typing import Any

import pytest

from gputrack.pytest_plugin import growth, launch, shim, summary, wording
from gputrack.pytest_plugin.allowance import Allowance
from gputrack.pytest_plugin.growth import Change, Growth
from gputrack.pytest_plugin.runs import NotRepeatable, Runs, fail
from gputrack.pytest_plugin.summary import Result
from gputrack.pytest_plugin.timer import Timer


class Checker:
    def __init__(self, config: pytest.Config) -> None:
        if not shim.is_loaded():
            raise pytest.UsageError(
                "--gputrack came too late to preload its shim; give it on the command line or in "
                "addopts, or start pytest with `gputrack run --`"
            )
        self._shim, self._options, self._timer = shim.Shim(), config.option, Timer()
        config.pluginmanager.register(self._timer, "gputrack-timer")
        log = config.option.gputrack_log
        try:
            self._log = log.open("ab", buffering=0) if log else None
        except OSError as error:
            raise pytest.UsageError(f"--gputrack-log: {error}") from error
        # The sites that the test has changed, and those of them that count.
        self._asked: set[int] = set()
        self._sites: dict[int, shim.Site] = {}
        self._runs: Runs | None = None
        self._calls_before = 0
        self._call_has_ended = self._has_failed_subtest = self._is_repeating = False

    def pytest_unconfigure(self) -> None:
        if self._log:
            self._log.close()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """The last plugin to be registered wraps all others, even those of each conftest.py."""
        plugins = session.config.pluginmanager
        name = plugins.get_name(self)
        plugins.unregister(self)
        plugins.register(self, name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not self._is_repeating:
            launch.restore_environment()
            self._runs = Runs(item) if isinstance(item, pytest.Function) else None
            self._calls_before = self._shim.calls()
            self._call_has_ended = self._has_failed_subtest = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        """The reports that are made before it ends are those of subtests."""
        yield
        self._call_has_ended = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failed_subtest |= report.failed

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = yield
        if self._is_repeating or not self._call_has_ended or outcome.excinfo:
            return
        report = outcome.get_result()
        if report.when == "call" and report.passed and not self._has_failed_subtest:
            self._is_repeating = True
            summary.attach(self._check(item, report), report)
            self._is_repeating = False

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self) -> None:
        if not self._is_repeating:
            runs, self._runs = self._runs, None
            if runs and runs.postponed:
                raise runs.postponed

    def _used_gpu(self) -> bool:
        return self._shim.calls() != self._calls_before

    def _check(self, item: pytest.Item, report: pytest.TestReport) -> Result:
        if item.get_closest_marker("gputrack_skip"):
            return Result("skipped")
        if not (runs := self._runs):
            reason = "only test functions can be repeated"
            return summary.unchecked(reason) if self._used_gpu() else Result("idle")
        try:
            allowance = Allowance.of(item)
        except ValueError as error:
            fail(item, report, str(error))
            return Result("unchecked")
        with runs.torn_down(), self._timer.stopped(item):
            try:
                if not runs.postponed:
                    return self._judge(runs, allowance, report)
            except NotRepeatable as error:
                return summary.unchecked(str(error))
            except shim.NotRecording:
                return Result("unchecked", gaps=["the shim stopped recording"])
        return Result("unchecked")

    def _judge(self, runs: Runs, allowance: Allowance, report: pytest.TestReport) -> Result:
        if not self._used_gpu():
            self._write_log(runs.item, [])
            return Result("idle", gaps=self._shim.gaps())
        found, changes = self._measure(runs, allowance)
        self._write_log(runs.item, changes)
        sure, gaps = [it for it in found if it.is_sure], self._shim.gaps()
        notes = sorted({f"fills {it.site.cache}" for it in sure if it.site.cache})
        if leaks := allowance.excess(sure):
            self._shim.find_holders(wording.sites_shown(leaks))
            sites = self._shim.sites(wording.sites_shown(leaks), with_stacks=True)
            text, place = wording.failure(leaks, sites, len(changes), allowance.limit, runs.item)
            fail(runs.item, report, text, *place)
            return Result("leaking", notes, gaps)
        if doubts := allowance.excess(found):
            return Result("inconclusive", [*notes, wording.doubt(doubts[0], len(changes))], gaps)
        return Result("unchecked" if gaps else "clean", notes, gaps)

    def _again(self, runs: Runs) -> None:
        with self._timer.running(runs.item):
            runs.again()

    def _measure(self, runs: Runs, allowance: Allowance) -> tuple[list[Growth], list[Change]]:
        """Repeats the test, and goes on while it keeps more: a bounded cache stops in the end."""
        for _ in range(self._options.gputrack_warmups - 1):
            self._again(runs)
        gc.collect()
        self._asked, self._sites = set(), {}
        before, changes, found = self._shim.levels(), list[Change](), list[Growth]()
        fewest, most = self._options.gputrack_repeats, self._options.gputrack_max_repeats
        suspects, renewed = list[Growth](), set[int]()
        while len(changes) < fewest or (len(changes) < most and growth.goes_on(suspects, changes)):
            try:
                self._again(runs)
            except NotRepeatable:
                # The leak itself may have used up the memory.
                if len(changes) >= fewest and not runs.postponed:
                    break
                raise
            after = self._shim.levels()
            # A collection is slow in a large program, and can only lower the levels.
            if self._find([*changes, growth.change(before, after)]):
                gc.collect()
                after = self._shim.levels()
            changes.append(growth.change(before, after))
            before, found = after, self._find(changes)
            suspects = allowance.excess(found)
            new = {site.id for it in suspects for site, _ in it.shares} - renewed
            self._shim.renew_stacks(new)
            renewed |= new
        return found, changes

    def _find(self, changes: Sequence[Change]) -> list[Growth]:
        changed = set[int]().union(*changes)
        if not changed <= self._asked:
            self._asked, self._sites = changed, self._shim.sites(changed)
        return growth.find(changes, self._sites.values(), self._options.gputrack_repeats)

    def _write_log(self, item: pytest.Item, changes: Sequence[Change]) -> None:
        if self._log:
            sites = self._sites.values() if changes else ()
            rows = [
                asdict(site) | {"kept": [it.get(site.id, 0) for it in changes]} for site in sites
            ]
            line = {"test": item.nodeid, "repeats": len(changes), "sites": rows}
            self._log.write(json.dumps(line).encode() + b"\n")
