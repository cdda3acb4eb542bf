"""Checks prebuilt gputrack binaries against a real NVIDIA GPU, driver and libraries.

The tests need nvcc, and some need compute-sanitizer, PyTorch, CuPy or JAX. None needs cargo or a
network. The expected figures were seen with driver 580 and CUDA 13.0.
"""

import fcntl
import shutil
from pathlib import Path

import pytest
from commands import execute, gputrack_in

pytest.register_assert_rewrite("lab")
from lab import TIMEOUT, Lab


def pytest_addoption(parser):
    parser.addoption(
        "--binaries",
        default="target/release",
        help="the folder with gputrack, such as a wheel's bin (default: %(default)s)",
    )
    parser.addoption(
        "--results",
        type=Path,
        default="target/gpu-results",
        help="the folder for each test's reports, ledgers and output (default: %(default)s)",
    )


def is_alone(item):
    return bool(item.get_closest_marker("alone"))


def pytest_collection_modifyitems(items):
    """Slow tests start first. xdist begins by giving each worker two, so they must not adjoin."""
    slow = [item for item in items if item.get_closest_marker("slow")]
    items[:] = [item for item in items if item not in slow]
    items.sort(key=lambda item: (is_alone(item), "cycles" in item.fixturenames))
    for index, item in enumerate(slow):
        items.insert(2 * index, item)


@pytest.fixture
def lab(request):
    name = request.node.name.removeprefix("test_").replace("[", "-").removesuffix("]")
    folder = (
        request.config.option.results.resolve() / request.path.stem.removeprefix("test_") / name
    )
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with (folder.parents[1] / "device.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if is_alone(request.node) else fcntl.LOCK_SH)
        yield Lab(gputrack_in(request.config.option.binaries), folder)


@pytest.fixture(scope="session")
def cycles(tmp_path_factory, worker_id):
    """Gives the command that runs a cycle of cycles.cu. All workers share each build."""
    own = tmp_path_factory.getbasetemp()
    folder = own if worker_id == "master" else own.parent

    def command(build, cycle, count):
        program = folder / f"cycles-{build.name}"
        with program.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                execute(build.command(program), program, TIMEOUT)
        return [program, cycle, count]

    return command
