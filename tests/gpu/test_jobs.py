"""Ordinary jobs pass `check` at two lengths, and a leak that is planted in one comes first."""

import subprocess

import pytest
from gpu_corpus import JOBS, LONGER, SOLVERS
from lab import MIB, about


def watch(lab, name, variant, steps):
    command = [*JOBS[name].program(lab.folder), name, variant, steps]
    return lab.watch(
        command,
        run_options=[],
        OMP_NUM_THREADS="1",
        GLOO_SOCKET_IFNAME="lo",
        XLA_PYTHON_CLIENT_MEM_FRACTION=".03",
    )


def check(lab, *options):
    return subprocess.run([lab.gputrack, "check", lab.folder, *options], check=False).returncode


@pytest.mark.parametrize("length", ["short", "long"])
@pytest.mark.parametrize("name", JOBS)
def test_healthy(lab, name, length):
    watch(lab, name, "healthy", JOBS[name].steps * (LONGER if length == "long" else 1))
    assert check(lab, *["--strict"] * (length == "long")) == 0


@pytest.mark.parametrize("name", JOBS)
def test_leaking(lab, name):
    job = JOBS[name]
    report = watch(lab, name, "leak", job.steps)
    assert check(lab) == 1
    growing = report.findings(verdict="growing") + report.outside("growing")
    first = max((it for it in growing if not it["caused_by"]), key=lambda it: it["total_bytes"])
    assert first["api"].startswith(job.api)
    if job.program is not SOLVERS:
        assert first["holders"][0]["path"].startswith(job.holder)
    if job.leaked:
        # Where steps can't be told, the job allocates once on each.
        assert first.get("per_step", first.get("per_allocation")) == about(job.leaked * MIB, 0.1)
