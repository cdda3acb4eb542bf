"""Named regions, which follow a task as any context variable does.

The open regions are the value of one variable: their names' numbers, two bytes each, outermost
first. The shim reads it whenever something is allocated, so no event loop has to tell of a switch.
"""

from __future__ import annotations

import contextvars
import ctypes
import functools
import gc
import inspect
import sys
import warnings
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPEN: contextvars.ContextVar[bytes] = contextvars.ContextVar("gputrack.regions", default=b"")
_WIDTH = 2
# Regions that are never ended must not take ever more memory.
_MOST_OPEN = 1024
# The shim keeps less of a name than this.
_LONGEST_NAME = 256


def _root_type(context: contextvars.Context) -> type:
    """The type of the first node in the tree that holds a context's variables."""
    tree = next(part for part in gc.get_referents(context) if type(part).__name__ == "hamt")
    return type(gc.get_referents(tree)[0])


def _connect() -> Callable[[bytes], int] | None:
    """Shows the shim where the variable is. Gives the function that counts and numbers a name."""
    process = ctypes.PyDLL(None)
    if sys.implementation.name != "cpython" or not hasattr(process, "gputrack_python_follow"):
        return None
    follow, enter = process.gputrack_python_follow, process.gputrack_python_enter
    follow.argtypes, follow.restype = [ctypes.POINTER(ctypes.c_ssize_t)], ctypes.c_bool
    enter.argtypes, enter.restype = [ctypes.c_char_p], ctypes.c_uint16
    thread_state = ctypes.PYFUNCTYPE(ctypes.c_ssize_t)(("PyThreadState_Get", ctypes.pythonapi))

    small, large, sample = contextvars.Context(), contextvars.Context(), b"\0\0"
    for context in small, large:
        context.run(_OPEN.set, sample)
    # With one name their hashes follow their addresses, which may be too alike to fill a node.
    for number in range(256):
        large.run(contextvars.ContextVar[None](str(number)).set, None)
    layout = object.__basicsize__, id(_root_type(small)), id(_root_type(large))
    words = *layout, id(_OPEN), hash(_OPEN), thread_state(), id(large), id(sample)
    if not large.run(follow, (ctypes.c_ssize_t * len(words))(*words)):
        message = "gputrack cannot read this Python's context variables, so regions do nothing"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return None
    return cast("Callable[[bytes], int]", enter)


_enter = _connect()


def _push(numbers: bytes) -> None:
    _OPEN.set((_OPEN.get() + numbers)[-_MOST_OPEN * _WIDTH :])


def _remove(number: bytes) -> None:
    """Closes the innermost region of this name. A generator's need not be the innermost of all."""
    numbers = _OPEN.get()
    for at in range(len(numbers) - _WIDTH, -1, -_WIDTH):
        if numbers[at : at + _WIDTH] == number:
            _OPEN.set(numbers[:at] + numbers[at + _WIDTH :])
            return


class _Steps:
    """A generator's regions, which are open only while it runs."""

    def __init__(self, number: bytes) -> None:
        self._own, self._callers = number, b""

    def __enter__(self) -> None:
        self._callers = _OPEN.get()
        _push(self._own)

    def __exit__(self, *exception: object) -> None:
        self._own = _OPEN.get()[len(self._callers) :]
        _OPEN.set(self._callers)


class region:
    """Names some work, so that a finding can say how much is kept each time that it is done.

        with gputrack.region("/explain"):
            ...

        @gputrack.region("step")
        def step(batch): ...

    It does nothing unless the program runs under gputrack.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'a region needs a name, as in region("step"), and not {name!r}')
        self._name = name[:_LONGEST_NAME].encode(errors="replace").replace(b"\0", b" ")
        self._number = b""

    def _count(self) -> bytes:
        if _enter:
            self._number = _enter(self._name).to_bytes(_WIDTH, sys.byteorder)
        return self._number

    def __enter__(self) -> None:
        if _enter:
            _push(self._count())

    def __exit__(self, *exception: object) -> None:
        if _enter:
            _remove(self._number)

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    def __call__(self, function: _Function) -> _Function:
        """Makes each call a region. A generator's lasts through all of its steps."""
        if not _enter:
            return function
        if inspect.isasyncgenfunction(function):
            wrapper = self._around_async_generator(function)
        elif inspect.isgeneratorfunction(function):
            wrapper = self._around_generator(function)
        elif inspect.iscoroutinefunction(function):
            wrapper = self._around_coroutine(function)
        else:
            wrapper = self._around_function(function)
        return cast("_Function", functools.wraps(function)(wrapper))

    def _around_function(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def in_region(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return in_region

    def _around_coroutine(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def in_region(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        return in_region

    def _around_generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def in_region(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            generator, steps = function(*args, **kwargs), _Steps(self._count())
            # Values pass through a list, so that this frame keeps none of them alive.
            resume, passing = generator.send, [None]
            while True:
                try:
                    with steps:
                        passing.append(resume(passing.pop()))
                except StopIteration as stop:
                    return stop.value
                try:
                    passing.append((yield passing.pop()))
                    resume = generator.send
                except GeneratorExit:
                    with steps:
                        generator.close()
                    raise
                except BaseException as error:  # noqa: BLE001 - it is thrown into the generator
                    resume, passing = generator.throw, [cast("Any", error)]

        return in_region

    def _around_async_generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def in_region(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            generator, steps = function(*args, **kwargs), _Steps(self._count())
            resume, passing = generator.asend, [None]
            while True:
                try:
                    with steps:
                        passing.append(await resume(passing.pop()))
                except StopAsyncIteration:
                    return
                try:
                    passing.append((yield passing.pop()))
                    resume = generator.asend
                except GeneratorExit:
                    with steps:
                        await generator.aclose()
                    raise
                except BaseException as error:  # noqa: BLE001 - it is thrown into the generator
                    resume, passing = generator.athrow, [cast("Any", error)]

        return in_region
