"""What the markers and `GPUTRACK_ALLOW` let a test keep."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pytest

from gputrack.pytest_plugin import growth
from gputrack.pytest_plugin.growth import Growth

UNITS = {
    "": 1,
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}


@dataclass
class Allowance:
    # Bytes per repeat. With a limit, objects count only by the memory that they hold.
    limit: int
    apis: set[str]

    @staticmethod
    def of(item: pytest.Item) -> Allowance:
        """Raises ValueError for a marker that makes no sense."""
        limit = item.get_closest_marker("gputrack_limit")
        apis = [name.strip() for name in os.environ.get("GPUTRACK_ALLOW", "").split(",")]
        for marker in item.iter_markers("gputrack_allow"):
            if not marker.args or not all(isinstance(api, str) for api in marker.args):
                raise ValueError('gputrack_allow needs names, as in gputrack_allow("cudaMalloc")')
            apis += marker.args
        return Allowance(size([*limit.args, *limit.kwargs.values()]) if limit else 0, set(apis))

    def excess(self, growths: Sequence[Growth]) -> list[Growth]:
        """A known cache is always allowed."""
        others = [it for it in growths if it.site.api not in self.apis and not it.site.cache]
        return [] if self.limit and growth.most_bytes(others) <= self.limit else others


def size(arguments: Sequence[object]) -> int:
    text = ", ".join(map(str, arguments))
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", text.strip().lower())
    if not parts or parts[2] not in UNITS:
        raise ValueError(f"gputrack_limit expected a size such as 4096 or '2 MiB', got {text!r}")
    return int(float(parts[1]) * UNITS[parts[2]])
