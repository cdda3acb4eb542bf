"""A PyTorch suite under `pytest --gputrack`."""

import os
import sys
from xml.etree import ElementTree

import pytest
from c_compiler import PROJECT
from commands import Failed
from lab import needs
from toolkit import PROGRAMS

SUITE = PROGRAMS / "pytest_suite.py"
LEAKS = {"test_keeps_a_tensor": "1.0 MiB", "test_keeps_a_loss": "512 B"}


@pytest.mark.slow
def test_only_leaks_fail(lab, monkeypatch):
    needs("torch")
    monkeypatch.setenv("PATH", str(lab.gputrack.parent), prepend=os.pathsep)
    for modules in "scripts/corpus/programs", "python":
        monkeypatch.setenv("PYTHONPATH", str(PROJECT / modules), prepend=os.pathsep)
    results = lab.folder / "junit.xml"
    command = [sys.executable, "-B", "-m", "pytest", "-v", "--durations=9", "-n4", SUITE]
    command += ["-p", "xdist.plugin", "-p", "gputrack.pytest_plugin", "-p", "no:cacheprovider"]
    command += ["--gputrack", f"--gputrack-log={lab.folder}/levels.jsonl", f"--junitxml={results}"]
    with pytest.raises(Failed, match="^pytest ended with 1"):
        lab.run(command, "pytest", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", OMP_NUM_THREADS="1")

    tests = list(ElementTree.parse(results).iter("testcase"))
    failures = {test.get("name"): part.get("message", "") for test in tests for part in test}
    healthy = len(tests) - len(failures)
    assert failures.keys() == LEAKS.keys(), failures
    assert healthy >= 50
    output = (lab.folder / "pytest.stdout").read_text()
    assert f"gputrack: {len(LEAKS)} leaking, {healthy} clean\n" in output
    assert "cannot pass" not in output
    lines = SUITE.read_text().splitlines()
    for name, amount in LEAKS.items():
        line = next(at for at, text in enumerate(lines, 1) if text.endswith(f"# {amount}"))
        assert f"keeps {amount} of device" in failures[name]
        assert failures[name].endswith(f"{SUITE.name}:{line}")
