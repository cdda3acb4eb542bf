"""The shim's answers. shim/src/hooks/queries.rs is the other side."""

from __future__ import annotations

import ctypes
import json
from array import array
from collections.abc import Callable, Collection
from ctypes import c_bool, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, field

COUNTED = {"handle", "fd", "thread"}


class NotRecording(Exception):
    """The shim has stopped, for lack of memory or after an error of its own."""


@dataclass(frozen=True)
class Site:
    """One call path that allocates. report/src/live.rs describes the fields."""

    id: int
    total: int
    api: str
    library: str
    kind: str
    resource: str
    handle_type: str | None
    device: int | None
    subject: str
    is_applications: bool
    cache: str | None
    outline: str | None
    holders: list[str] = field(compare=False)
    file: str | None
    line: int | None

    @property
    def is_bytes(self) -> bool:
        return self.resource not in COUNTED


def is_loaded() -> bool:
    return hasattr(ctypes.CDLL(None), "gputrack_levels")


def numbers(sites: Collection[int]) -> tuple[ctypes.Array[c_uint32], int]:
    return (c_uint32 * len(sites))(*sites), len(sites)


class Shim:
    def __init__(self) -> None:
        self._process = ctypes.CDLL(None)
        self._room = 1 << 12
        span = [c_void_p, c_size_t]
        for name, result, parameters in [
            ("calls", c_uint64, []),
            ("levels", c_ssize_t, span),
            ("describe_sites", c_ssize_t, [*span, c_bool, *span]),
            ("renew_stacks", None, span),
        ]:
            function = getattr(self._process, f"gputrack_{name}")
            function.restype, function.argtypes = result, parameters

    def _ask(self, typecode: str, function: Callable[..., int], *arguments: object) -> array[int]:
        while True:
            answer = array(typecode, [0]) * self._room
            length = function(*arguments, *answer.buffer_info())
            if length < 0:
                raise NotRecording
            if length <= self._room:
                return answer[:length]
            self._room = 2 * length

    def _describe(self, sites: Collection[int], with_stacks: bool) -> bytes:
        function = self._process.gputrack_describe_sites
        return self._ask("B", function, *numbers(sites), with_stacks).tobytes()

    def calls(self) -> int:
        return int(self._process.gputrack_calls())

    def levels(self) -> array[int]:
        """What each site holds, by its number."""
        return self._ask("Q", self._process.gputrack_levels)

    def sites(self, sites: Collection[int], with_stacks: bool = False) -> dict[int, Site]:
        """Those of them that count. A pool's reserve does not, nor does what Python allocates."""
        described = json.loads(self._describe(sites, with_stacks))["sites"] if sites else []
        return {site["id"]: Site(**site) for site in described}

    def gaps(self) -> list[str]:
        """Why something may be kept unseen."""
        return list(json.loads(self._describe([], False))["gaps"])

    def renew_stacks(self, sites: Collection[int]) -> None:
        self._process.gputrack_renew_stacks(*numbers(sites))

    def find_holders(self, sites: Collection[int]) -> None:
        """The search needs the GIL, which only a PyDLL keeps."""
        listed, count = numbers(sites)
        ctypes.PyDLL("").gputrack_find_holders(listed, c_size_t(count))
