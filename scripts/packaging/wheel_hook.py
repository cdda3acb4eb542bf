"""Puts the command, which carries the shim, in the wheel that hatchling builds.

It is built for this machine, unless GPUTRACK_WHEEL_PREFIX names a folder that has `bin/gputrack`
and `share/` already. GPUTRACK_WHEEL_PLATFORM is the wheel's platform tag, if not this machine's.
"""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


# Its type parameters differ between releases.
class CommandHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        prefix = Path(os.environ.get("GPUTRACK_WHEEL_PREFIX") or self._build()).resolve()
        build_data["shared_scripts"][str(prefix / "bin/gputrack")] = "gputrack"
        build_data["shared_data"][str(prefix / "share")] = "share"
        for licence in prefix.glob("LICENSE-THIRD-PARTY"):
            build_data["extra_metadata"][str(licence)] = licence.name
        tag = os.environ.get("GPUTRACK_WHEEL_PLATFORM") or f"linux_{platform.machine()}"
        build_data.update(pure_python=False, tag=f"py3-none-{tag}")

    def _build(self) -> str:
        prefix = self._scratch.name
        install = ["cargo", "install", "--locked", "--path", self.root, "--root", prefix]
        try:
            subprocess.check_call(install)
        except FileNotFoundError:
            raise SystemExit(
                "gputrack needs Rust to be built, and cargo is not on the PATH"
            ) from None
        subprocess.check_call([f"{prefix}/bin/gputrack", "generate", f"{prefix}/share"])
        return prefix

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
