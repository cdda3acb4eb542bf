"""pytest-timeout's time is for one run, so each repeat gets it afresh."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

import pytest

from gputrack.pytest_plugin.runs import NotRepeatable


class Timer:
    def __init__(self) -> None:
        self._item: pytest.Item | None = None

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> None:
        if not settings.func_only:
            self._item, self._settings = item, settings
            self._process, self._start = os.getpid(), time.monotonic()

    def _switch(self, item: pytest.Item, on: bool) -> None:
        if item is self._item and os.getpid() == self._process:
            item.ihook.pytest_timeout_cancel_timer(item=item)
            if on:
                item.ihook.pytest_timeout_set_timer(item=item, settings=self._settings)

    @contextlib.contextmanager
    def stopped(self, item: pytest.Item) -> Iterator[None]:
        self._switch(item, on=False)
        try:
            yield
        finally:
            self._switch(item, on=True)

    @contextlib.contextmanager
    def running(self, item: pytest.Item) -> Iterator[None]:
        # The timer of a forked test is in the parent, out of reach.
        is_forked = item is self._item and os.getpid() != self._process
        if is_forked and time.monotonic() - self._start > self._settings.timeout / 3:
            raise NotRepeatable("the repeats of a forked test would not fit in its timeout")
        self._switch(item, on=True)
        try:
            yield
        finally:
            self._switch(item, on=False)
