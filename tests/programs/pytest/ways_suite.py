"""Tests that pytest or its plugins run in ways of their own. Those named "leak" keep more."""

import asyncio
import signal

import pytest
from torch import Tensor

kept = []


@pytest.fixture(scope="module")
def breaks_at_the_end():
    yield
    raise RuntimeError("the module's teardown")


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


def test_fails_by_itself():
    kept.append(Tensor(64))
    pytest.fail("its own words")


@pytest.mark.xfail
def test_known_leak():
    kept.append(Tensor(64))


@pytest.mark.gputrack_limit("a lot")
def test_bad_limit():
    Tensor(64)


def test_last(breaks_at_the_end):
    Tensor(64)
