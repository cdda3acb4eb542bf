"""One test that forgets a buffer, one that fills a cache, and one that keeps nothing."""

import functools

import numpy
import pyopencl
import pytest

forgotten = []


@pytest.fixture(scope="module")
def queue():
    return pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))


def round_trip(queue, buffer):
    sent = numpy.arange(1024, dtype=numpy.int32)
    received = numpy.empty_like(sent)
    pyopencl.enqueue_copy(queue, buffer, sent)
    pyopencl.enqueue_copy(queue, received, buffer)
    assert (received == sent).all()


def allocate(queue, size):
    return pyopencl.Buffer(queue.context, pyopencl.mem_flags.READ_WRITE, size)


cached = functools.cache(allocate)


def test_forgets(queue):
    buffer = pyopencl.Buffer(queue.context, pyopencl.mem_flags.READ_WRITE, 1 << 20)  # forgets
    forgotten.append(buffer)
    round_trip(queue, buffer)


def test_fills_a_cache(queue):
    for size in range(1, 20):
        round_trip(queue, cached(queue, size << 12))


def test_is_clean(queue):
    round_trip(queue, allocate(queue, 1 << 20))
