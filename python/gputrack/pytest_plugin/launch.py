"""Starts pytest again with the shim preloaded, since no running process can be given it."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import pytest

from gputrack.pytest_plugin import shim

# Holds what the variables were before the restart, as JSON.
ORIGINAL = "GPUTRACK_PYTEST_ORIGINAL"


def shim_path() -> str:
    """From the command that was installed with this plugin, or else the one on the PATH."""
    installs = metadata.distributions(name="gputrack")
    files = (file for install in installs for file in install.files or [])
    own = (shutil.which(str(file.locate())) for file in files if file.match("bin/gputrack"))
    command = next(own, None) or shutil.which("gputrack")
    if not command:
        raise pytest.UsageError("--gputrack needs the gputrack command, which is not on the PATH")
    answer = subprocess.run([command, "shim-path"], capture_output=True, check=False)
    if answer.returncode:
        raise pytest.UsageError(f"--gputrack has no shim: {os.fsdecode(answer.stderr).strip()}")
    return os.fsdecode(answer.stdout).rstrip("\n")


def variables() -> dict[str, str]:
    def inherited(name: str) -> list[str]:
        return [part for part in re.split("[: ]", os.environ.get(name, "")) if part]

    others = [path for path in inherited("LD_PRELOAD") if Path(path).name != "libgputrack.so"]
    return {
        "LD_PRELOAD": ":".join([shim_path(), *others]),
        # AddressSanitizer otherwise refuses to start behind a preloaded library.
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "GPUTRACK_QUIET" if os.environ.get("GPUTRACK_OUT") else "GPUTRACK_NO_FILES": "1",
    }


def ensure_shim(arguments: Sequence[str]) -> None:
    """Returns only if the shim is loaded. `arguments` are those that pytest was given."""
    if shim.is_loaded():
        return
    if ORIGINAL in os.environ:
        raise pytest.UsageError(
            f"--gputrack could not preload its shim into {sys.executable}: a Python that is "
            "setuid or statically linked ignores LD_PRELOAD"
        )
    if list(arguments) != sys.argv[1:]:
        raise pytest.UsageError(
            "--gputrack cannot start a program again that calls pytest.main(); run "
            "`python -m pytest --gputrack`, or start the program with `gputrack run --`"
        )
    added = variables()
    added[ORIGINAL] = json.dumps({name: os.environ.get(name) for name in added})
    # Unlike sys.argv, this has the interpreter's own options.
    words = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, [os.fsencode(sys.executable), *words], os.environ | added)


def restore_environment() -> None:
    """The programs that tests start are not measured, so they run without the shim."""
    for name, value in json.loads(os.environ.pop(ORIGINAL, "{}")).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
