"""Tests that pytest or its plugins run in ways of their own. Those named "leak" keep more.

>>> Tensor(64).size
64
"""

import asyncio
import collections
import os
import signal
import unittest

import hypothesis
import pytest
from hypothesis import strategies
from torch import Tensor

kept, counts, first_process = [], collections.Counter(), os.getpid()
few_examples = hypothesis.settings(max_examples=3, database=None, deadline=None)


def nth_run(name):
    Tensor(64)
    counts[name] += 1
    return counts[name]


@pytest.fixture(scope="module")
def breaks_at_the_end():
    counts["module"] += 1
    yield
    raise RuntimeError(f"the module's teardown, after {counts['module']} setup")


@pytest.fixture
def breaks_the_first_time():
    yield
    assert nth_run("first teardown") > 1


@pytest.fixture
def breaks_the_second_time():
    yield
    assert nth_run("second teardown") < 2


@pytest.mark.forked
def test_forked():
    assert os.getpid() != first_process
    Tensor(64)


@pytest.mark.forked
def test_leak_in_a_forked_test():
    kept.append(Tensor(64))


@pytest.mark.flaky(reruns=1)
def test_leak_in_a_flaky_test():
    kept.append(Tensor(64))


@pytest.mark.asyncio
async def test_coroutine():
    await asyncio.sleep(0, Tensor(64))


@pytest.mark.asyncio
async def test_leak_in_a_coroutine():
    kept.append(await asyncio.sleep(0, Tensor(64)))


@pytest.mark.timeout(600)
def test_has_its_time_again_on_each_repeat():
    assert signal.setitimer(signal.ITIMER_REAL, 60)[0] > 60
    Tensor(64)


def test_subtests(subtests):
    for size in 64, 128:
        with subtests.test(size=size):
            Tensor(size)


def test_subtest_that_cannot_be_repeated(subtests):
    with subtests.test():
        assert nth_run("subtest") == 1


def test_benchmark(benchmark):
    benchmark(Tensor, 64)


@few_examples
@hypothesis.given(strategies.integers(1, 9999))
def test_hypothesis(size):
    Tensor(size)


@few_examples
@hypothesis.given(strategies.integers())
def test_leak_under_hypothesis(_):
    kept.append(Tensor(64))


@pytest.mark.flaky(reruns=2)
def test_flaky(breaks_at_the_end):
    assert nth_run("flaky") >= 3


@pytest.mark.flaky(reruns=2)
def test_flaky_in_a_repeat(breaks_at_the_end):
    assert nth_run("flaky repeat") != 2


def test_fixtures_of_pytest(tmp_path, monkeypatch, capsys):
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    monkeypatch.setenv("SIZE", str(Tensor(64).size))
    print("once")
    assert capsys.readouterr().out == "once\n"


def test_fixture_that_reads_the_report(knows_the_outcome):
    Tensor(64)


def test_first_teardown(breaks_the_first_time):
    pass


def test_second_teardown(breaks_the_second_time):
    pass


def test_fails_by_itself():
    kept.append(Tensor(64))
    pytest.fail("its own words")


@pytest.mark.xfail
def test_fails_as_expected():
    assert not Tensor(64)


@pytest.mark.xfail
def test_passes_unexpectedly():
    Tensor(64)


@pytest.mark.xfail
def test_leak_in_an_xfail_test():
    kept.append(Tensor(64))


class Case(unittest.TestCase):
    def test_cannot_be_repeated(self):
        self.assertEqual(nth_run("case"), 1)


def test_last(breaks_at_the_end):
    Tensor(64)
