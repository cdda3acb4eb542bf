"""For `gputrack run --no-pools`: turns off CuPy's and RMM's pools as soon as each is imported."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any


def without_cupy_pools(cupy: Any) -> None:
    pool, direct = cupy.get_default_memory_pool(), cupy.cuda.memory._malloc

    def allocate(size: int) -> Any:
        # A graph goes on using what was freed during its capture, which only a pool keeps mapped.
        stream = cupy.cuda.get_current_stream()
        is_capturing = stream.ptr and not cupy.cuda.runtime.is_hip and stream.is_capturing()
        return pool.malloc(size) if is_capturing else direct(size)

    cupy.cuda.set_allocator(allocate)
    cupy.cuda.set_pinned_memory_allocator(None)


def without_rmm_pool(rmm: Any) -> None:
    reinitialize = rmm.reinitialize

    def with_no_pool(pool_allocator: bool = False, *others: Any, **named: Any) -> Any:
        return reinitialize(False, *others, **named)

    rmm.reinitialize = with_no_pool


class AfterImport:
    """A finder that has the others find a package, and adds a step to its loading."""

    def __init__(self) -> None:
        self.steps = {"cupy": without_cupy_pools, "rmm": without_rmm_pool}

    def find_spec(self, name: str, *where: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in self.steps:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, *where) for finder in others)), None)
        if spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            load = spec.loader.exec_module

            def load_and_change(module: Any) -> None:
                load(module)
                self.steps[name](module)

            spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec


def run_the_one_that_this_hides() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec(__name__)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


sys.meta_path.insert(0, AfterImport())
run_the_one_that_this_hides()
