"""`pytest --gputrack`: fails the tests that keep more as they are run again and again.

`launch` starts pytest again under the shim. `checker` repeats each test with `runs`, reads the
levels from `shim` in between, and puts them before `growth`. `wording` writes the failure, and
`summary` accounts for the session. Without the flag, only the options and markers are declared.
"""

from __future__ import annotations

import argparse
from collections.abc import Generator
from pathlib import Path

import pytest

from gputrack.pytest_plugin import growth, launch
from gputrack.pytest_plugin.checker import Checker
from gputrack.pytest_plugin.summary import Summary

MARKERS = [
    "gputrack_skip(reason): run this test once, and do not check what it keeps",
    "gputrack_limit(size): let this test keep this much on each repeat, as in 4096 or '2 MiB'",
    "gputrack_allow(*apis): let these APIs keep more on each repeat of this test",
]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a count such as 3, got {text!r}")
    return int(text)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gputrack", "leaks in GPU calls").addoption
    add("--gputrack", action="store_true", help="fail tests that go on keeping more")
    for name, default, meaning in [
        ("warmups", growth.WARMUPS, "runs of a test before the first that is measured"),
        ("repeats", growth.REPEATS, "measured runs of each test"),
        ("max-repeats", growth.MAX_REPEATS, "measured runs of a test that goes on keeping more"),
    ]:
        meaning += f" (default: {default})"
        add(f"--gputrack-{name}", type=count, default=default, metavar="N", help=meaning)
    meaning = "append what each repeat kept at each site to this file, as lines of JSON"
    add("--gputrack-log", type=Path, metavar="FILE", help=meaning)


# Before output is captured, and before a conftest.py can load a GPU library.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    if early_config.known_args_namespace.gputrack:
        launch.ensure_shim(early_config.invocation_params.args)
    yield


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if config.option.gputrack:
        config.pluginmanager.register(Checker(config), "gputrack-checker")
        # Under xdist, the controller gets the workers' reports.
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Summary(), "gputrack-summary")
