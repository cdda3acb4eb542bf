"""Standby on a real training loop: a healthy one rests, and a late leak wakes it."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import MIB, TIMEOUT, about, assert_nothing_grows, needs
from toolkit import PROGRAMS

TRAINING = PROGRAMS.parent / "standby" / "training.py"


def has_rested(report):
    standby = report["processes"][0]["standby"]
    return standby["is_standing_by"] and standby["until"] - standby["stretches"][-1][1] > 2


def has_a_holder(report):
    growing = [it for it in report["findings"] if it["verdict"] == "growing"]
    return any(it.get("holders") for it in growing)


@pytest.mark.parametrize("leaks", [False, True])
def test_training(lab, leaks):
    needs("torch")

    def order(text):
        (lab.folder / "next").symlink_to(text)
        (lab.folder / "next").rename(lab.folder / "order")

    def wait_until(holds):
        command = [lab.gputrack, "report", "--format", "json", lab.folder]
        for _ in range(2 * TIMEOUT):
            read = subprocess.run(command, capture_output=True, check=False)
            if read.returncode == 0 and holds(json.loads(read.stdout)):
                return
            time.sleep(0.5)
        pytest.fail(f"the ledger never showed {holds.__name__}")

    order("nothing")
    command = ["env", "-C", lab.folder, sys.executable, TRAINING]
    with ThreadPoolExecutor() as background:
        job = background.submit(lab.watch, command, ["--standby"], GPUTRACK_STANDBY_INTERVAL="200")
        try:
            wait_until(has_rested)
            if leaks:
                order("leak")
                wait_until(has_a_holder)
                wait_until(has_rested)
        finally:
            order("end")
    if leaks:
        leak = job.result().findings(verdict="growing")[0]
        assert (leak["per_call"], leak["holders"][0]["path"]) == (about(MIB, 0.1), "outputs[*]")
    else:
        assert_nothing_grows(job.result())
