"""The cases for regions, through PyTorch's NVTX ranges."""

import importlib.util
import sys
from collections.abc import Iterator

from report import Report
from toolkit import PROGRAMS, Missing
from trial import Case, Failed, Trial

MIB = 1 << 20


def serve(trial: Trial, mode: str) -> Report:
    if not importlib.util.find_spec("torch"):
        raise Missing("no torch")
    report = trial.watch([sys.executable, "-B", PROGRAMS / "torch_server.py", mode])
    for code, message in report.warnings().items():
        trial.expect(not code.startswith("regions-"), f"unexpected warning: {message}")
    return report


def rare_endpoint(trial: Trial) -> None:
    growing = serve(trial, "leak").findings(verdict="growing")
    if not growing or not growing[0]["regions"]:
        raise Failed("the first finding should be growing, in a region")
    regions = growing[0]["regions"]
    names = [region["name"] for region in regions]
    trial.figures.append(f"{growing[0]['api']} in {' and '.join(names)}")
    trial.expect(names == ["/explain"], "it should have grown in /explain alone")
    trial.measure("requests", regions[0]["count"], 60)
    trial.measure("per request", regions[0]["per_region"], MIB, 0.05)


def healthy(trial: Trial) -> None:
    trial.nothing_grows(serve(trial, "healthy"))


def cases() -> Iterator[Case]:
    yield Case("region_torch_nvtx", rare_endpoint)
    yield Case("region_torch_nvtx_healthy", healthy)
