"""Reads the table of known answers, and compares a report with one."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from commands import Failed
from report import Finding, Report, describe

RATE_TOLERANCE = 0.02
OUTSIDE = "outside"


@dataclass
class Leak:
    """A finding that must be growing. The table's first lines describe the columns."""

    api: str
    resource: str
    owner: str
    per_call: float | None
    remedy: str | None

    def is_about(self, finding: Finding) -> bool:
        return finding["resource"] == self.resource and bool(re.fullmatch(self.api, finding["api"]))

    def faults_of(self, finding: Finding) -> Iterator[str]:
        if not re.fullmatch(self.owner, finding["owner"]):
            yield f"the owner should be {self.owner}: {describe(finding)}"
        rate = self.per_call
        if rate and not math.isclose(finding["per_call"], rate, rel_tol=RATE_TOLERANCE):
            yield f"the rate should be {rate:+,.10g}: {describe(finding)}"

    def faults(self, report: Report) -> Iterator[str]:
        if self.api == OUTSIDE:
            yield from [] if report.outside("growing") else ["it should grow outside GPU calls"]
            return
        growing = report.findings(verdict="growing")
        if not (found := list(filter(self.is_about, growing))):
            yield f"{self.api} ({self.resource}) should be growing"
            yield from map(describe, filter(self.is_about, report.findings()))
            return
        yield from min((list(self.faults_of(finding)) for finding in found), key=len)
        if self.remedy and growing[0] not in found:
            yield f"it should come first, and not: {describe(growing[0])}"
        elif self.remedy and self.remedy not in (growing[0].get("remedy") or ""):
            yield f"the remedy should name {self.remedy}: {describe(growing[0])}"


def read_answers(table: Path) -> dict[str, list[Leak]]:
    """Each case's leaks. A healthy one has none."""
    answers: dict[str, list[Leak]] = {}
    for number, line in enumerate(table.read_text().splitlines(), 1):
        match line.partition("#")[0].split():
            case []:
                pass
            case [name, "healthy"]:
                answers[name] = []
            case [name, api, resource, owner, rate, *remedy] if re.fullmatch(r"-|\d+", rate):
                per_call = None if rate == "-" else float(rate)
                leak = Leak(api, resource, owner, per_call, " ".join(remedy) or None)
                answers.setdefault(name, []).append(leak)
            case _:
                raise Failed(f"{table}:{number}: this is no answer: {line}")
    return answers


def faults(leaks: list[Leak], report: Report) -> Iterator[str]:
    """A leak pins other memory, so more may grow beside it, but not with another owner."""
    for leak in leaks:
        yield from leak.faults(report)
    # A leak's own records, such as a tensor's, can be outside the calls too.
    if not leaks and (warning := report.warnings().get("outside-growth")):
        yield f"nothing should grow: {warning}"
    for finding in report.findings(verdict="growing"):
        if any(leak.is_about(finding) for leak in leaks):
            continue
        if not leaks:
            yield f"nothing should grow: {describe(finding)}"
        elif finding["owner"] != "unknown" and not any(
            re.fullmatch(leak.owner, finding["owner"]) for leak in leaks
        ):
            yield f"the {finding['owner']} should not be blamed: {describe(finding)}"
