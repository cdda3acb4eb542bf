"""Failed allocations, and what was alive at them and at the peak."""

import json
import subprocess
import sys

import pytest
from lab import MIB, about, needs
from toolkit import PROGRAMS, Build

SCRIPT = PROGRAMS.parent / "full" / "frameworks.py"


def failure_of(lab, *command, **variables):
    report = lab.watch(["sh", "-c", '! "$@"', "sh", *command], [], **variables)
    (failure,) = (it for it in report.fields["out_of_memory"] if it["fatal"])
    return failure


def failure_in(lab, case, package="torch", **variables):
    needs(package)
    return failure_of(lab, sys.executable, SCRIPT, case, **variables)


def own_line(live):
    frames = live["stack"].get("python", [])
    return next((it["line"] for it in frames if it["file"] == str(SCRIPT)), None)


def mark_of(live):
    return SCRIPT.read_text().splitlines()[own_line(live) - 1].split("# ")[-1]


@pytest.mark.parametrize(
    ("case", "cause"), [("growth", "growth"), ("peak", "peak"), ("fragments", "fragmentation")]
)
def test_pytorch_at_its_limit(lab, case, cause):
    failure = failure_in(lab, case)
    assert (failure["cause"], failure["at_limit"]) == (cause, True)
    snapshot = next(json.loads(it) for it in lab.output.splitlines() if it.startswith("{"))
    for line, size in snapshot.items():
        tensors = (it for it in failure["live"] if it["api"] == "torch.Tensor")
        live = sum(it["bytes"] for it in tensors if own_line(it) == int(line))
        assert live == about(size, 0.02)


def test_backward_pass(lab):
    assert mark_of(failure_in(lab, "backward")) == "backward"


def test_jax(lab):
    failure = failure_in(lab, "jax", "jax")
    assert (failure["cause"], failure["at_limit"], mark_of(failure)) == ("growth", True, "jax")


def test_roles_at_the_peak(lab):
    needs("torch")
    peak = lab.watch([sys.executable, SCRIPT, "roles"]).fields["peaks"][0]
    for role, times in [("parameters", 1), ("gradients", 1), ("optimiser-state", 2)]:
        size = sum(it["bytes"] for it in peak["live"] if it.get("role") == role)
        assert size == about(times * int(lab.output), 0.05)


@pytest.mark.alone
@pytest.mark.parametrize("setting", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorch_fills_the_device(lab, setting):
    failure = failure_in(lab, "filling", PYTORCH_CUDA_ALLOC_CONF=setting)
    assert (failure["cause"], mark_of(failure["live"][0])) == ("growth", "filling")


@pytest.mark.alone
def test_cupy_fills_the_device(lab):
    failure = failure_in(lab, "cupy", "cupy")
    assert (failure["cause"], mark_of(failure["live"][0])) == ("growth", "cupy")


@pytest.mark.alone
def test_cuda_fills_the_device(lab):
    source, program = SCRIPT.with_name("filling.cu"), lab.folder / "filling"
    lab.run(Build("shared", source=source).command(program), "nvcc")
    failure = failure_of(lab, program)
    frame = next(it for it in failure["stack"]["frames"] if it.get("file") == str(source))
    assert failure["cause"] == "growth"
    assert source.read_text().splitlines()[frame["line"] - 1].endswith("// filling")


@pytest.mark.alone
def test_first_attempt_is_held_by_the_traceback(lab):
    live = failure_in(lab, "retry")["live"][0]
    assert mark_of(live) == "retry"
    assert ".tb_frame.f_locals['first']" in live["holders"][0]["path"]


@pytest.mark.alone
def test_another_process_has_filled_the_device(lab):
    needs("torch")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, SCRIPT, "crowding"], **pipes) as other:
        taken = int(other.stdout.readline())
        failure = failure_in(lab, "modest")
    assert (failure["cause"], failure["requested"]) == ("other-processes", 1024 * MIB)
    assert failure["other_processes"] == about(taken, 0.02)
