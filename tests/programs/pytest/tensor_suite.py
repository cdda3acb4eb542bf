"""On the stand-in for PyTorch. Exactly the tests with "leak" in their names go on keeping more."""

import collections
import concurrent.futures
import ctypes
import functools
import itertools
import logging
import os
import random
import unittest
import warnings

import pytest
from torch import Tensor

MIB = 1 << 20
kept, window, sizes = [], collections.deque(maxlen=16), itertools.count(MIB, 4096)
table, pending, lent = functools.cache(Tensor), [], []
counts, foo = collections.Counter(), ctypes.CDLL("./libfoo.so")


@pytest.fixture(scope="module")
def weights():
    counts["weights"] += 1
    yield Tensor(MIB)
    print(f"weights were made {counts['weights']} times")


@pytest.fixture(scope="module")
def worker():
    def hold_and_drop():
        foo.foo_hold()
        foo.foo_drop()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for _ in range(1000):
            pool.submit(hold_and_drop)
        yield pool


@pytest.fixture
def batch():
    return Tensor(4096)


@pytest.fixture
def hoarded():
    kept.append(Tensor(8192))  # fixture


def test_leak():
    kept.append(Tensor(MIB))  # tensor


def test_leak_too_small_for_the_reserve():
    kept.append(Tensor(4))  # small


def test_leak_in_a_fixture(hoarded):
    pass


@pytest.mark.parametrize("mode", ["healthy", "leak"])
def test_parameter(mode, weights, batch):
    tensor = Tensor(2048)
    kept.append(tensor if mode == "leak" else None)


def test_leak_in_a_library():
    foo.foo_keep()  # first_caller


def test_leak_at_the_same_site():
    foo.foo_keep()  # second_caller


def test_leak_on_a_thread_whose_blocks_used_to_die_young(worker):
    worker.submit(foo.foo_hold).result()


def test_leak_among_more_that_is_freed():
    tensors = [Tensor(1024) for _ in range(100)]
    kept.append(tensors[0])


@pytest.mark.parametrize("period", [2, 3, 4])
def test_leak_now_and_then(period):
    counts[period] += 1
    tensor = Tensor(MIB)  # now_and_then
    kept.append(tensor if counts[period] % period == 0 else None)


@pytest.mark.parametrize("seed", range(3))
def test_holds_an_amount_that_wanders(seed):
    counts["wanders", seed] += 1
    lent[:] = [Tensor(512 * random.Random(100 * seed + counts["wanders", seed]).randint(1, 999))]


def test_keeps_once_in_a_later_run():
    counts["later"] += 1
    table(512 if counts["later"] < 3 else 1024)


def test_flushes_its_batch():
    pending.append(Tensor(MIB))
    if len(pending) == 7:
        pending.clear()


def test_keeps_ever_more_rarely():
    counts["rarely"] += 1
    tensor = Tensor(MIB)
    kept.append(tensor if counts["rarely"] in (2, 3, 5, 8, 13, 21, 34) else None)


def test_cache():
    table(MIB)


@pytest.mark.parametrize("turn", ["filling", "full"])
def test_bounded_cache(turn):
    if turn == "full":
        window.append(Tensor(4096))
    else:
        window.append(Tensor(2048))


def test_only_the_reserve_grows():
    Tensor(next(sizes))


def test_cycle():
    cycle = [Tensor(MIB)]
    cycle.append(cycle)


def test_what_pytest_collects(caplog, record_property):
    logging.getLogger(__name__).warning("%s", Tensor(MIB))
    record_property("size", MIB)
    warnings.warn(UserWarning("said once", Tensor(MIB)))
    print("printed once")


def test_python_objects():
    kept.append(bytes(Tensor(MIB).size))


def test_children_are_not_watched():
    assert not [name for name in os.environ if name.startswith(("LD_PRE", "GPUTRACK_NO"))]


@pytest.mark.gputrack_skip(reason="it is meant to")
def test_skipped():
    counts["skipped"] += 1
    kept.append(Tensor(MIB))
    assert counts["skipped"] == 1


@pytest.mark.gputrack_limit("1 MiB")
def test_within_its_limit():
    kept.append(Tensor(MIB))


@pytest.mark.gputrack_limit(MIB - 1)
def test_leak_over_its_limit():
    kept.append(Tensor(MIB))


@pytest.mark.gputrack_allow("foo_keep")
def test_allowed():
    foo.foo_keep()


@pytest.mark.gputrack_allow("foo_keep")
def test_leak_beside_what_is_allowed():
    foo.foo_keep()
    kept.append(Tensor(MIB))


def test_cannot_be_repeated(batch):
    counts["once"] += 1
    assert counts["once"] == 1


class TestPlain:
    def test_attribute(self, weights):
        assert not hasattr(self, "tensor")
        self.tensor = Tensor(MIB)


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        counts["class"] += 1

    def setUp(self):
        self.tensor = Tensor(MIB)

    def test_healthy(self):
        self.assertEqual(counts["class"], 1)

    def test_leak_of_an_attribute(self):
        kept.append(self.tensor)
