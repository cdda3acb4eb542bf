"""A PyTorch suite under `pytest --gputrack`."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from toolkit import PROGRAMS, Missing
from trial import Case, Failed, Trial

ROOT = Path(__file__).resolve().parents[2]
SUITE = PROGRAMS / "pytest_suite.py"
LEAKS = {"test_keeps_a_tensor": "1.0 MiB", "test_keeps_a_loss": "512 B"}
FEWEST_HEALTHY = 50


def only_leaks_fail(trial: Trial) -> None:
    for package in "torch", "pytest", "xdist":
        if not importlib.util.find_spec(package):
            raise Missing(f"no {package}")
    results = trial.folder / "junit.xml"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-v",
        "--durations=9",
        "-n",
        "4",
        SUITE,
        "--gputrack",
    ]
    command += ["-p", "xdist.plugin", "-p", "gputrack.pytest_plugin", "-p", "no:cacheprovider"]
    command += [f"--junitxml={results}", f"--gputrack-log={trial.folder / 'levels.jsonl'}"]
    modules = [ROOT / "python", ROOT / "scripts/corpus/programs", os.environ.get("PYTHONPATH")]
    try:
        trial.run(
            command,
            "pytest",
            PATH=f"{trial.batch.gputrack.parent}:{os.environ['PATH']}",
            PYTHONPATH=":".join(map(str, filter(None, modules))),
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
            OMP_NUM_THREADS="1",
        )
    except Failed:
        if not results.exists():
            raise
    tests = list(ElementTree.parse(results).iter("testcase"))
    failures = {test.get("name", ""): part.get("message", "") for test in tests for part in test}
    healthy = len(tests) - len(failures)
    trial.figures.append(f"{healthy} tests pass, {len(failures)} fail")
    trial.expect(healthy >= FEWEST_HEALTHY, "too few tests ran")
    trial.faults += [f"{name}: {why}" for name, why in failures.items() if name not in LEAKS]
    last_words = f"gputrack: {len(LEAKS)} leaking, {healthy} clean\n"
    output = (trial.folder / "pytest.stdout").read_text()
    trial.expect(last_words in output and "cannot pass" not in output, "all should be measured")
    lines = SUITE.read_text().splitlines()
    for name, amount in LEAKS.items():
        line = next(at for at, text in enumerate(lines, 1) if text.endswith(f"# {amount}"))
        said = failures.get(name, "it passed")
        is_right = f"keeps {amount} of device" in said and said.endswith(f"{SUITE.name}:{line}")
        trial.expect(is_right, f"{name} should keep {amount} at line {line}: {said}")


def cases() -> Iterator[Case]:
    yield Case("pytest_torch", only_leaks_fail)
