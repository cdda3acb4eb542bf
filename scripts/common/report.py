"""Reads a JSON report, and describes its findings in a line each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Finding = dict[str, Any]


@dataclass(repr=False)
class Report:
    fields: dict[str, Any]

    @staticmethod
    def busiest(folder: Path) -> "Report | None":
        """The report with the most calls: a framework's helper processes may leave their own."""
        reports = [Report(json.loads(path.read_bytes())) for path in folder.glob("gputrack.*.json")]
        return max(reports, key=Report.calls, default=None)

    def calls(self, api: str | None = None) -> int:
        return sum(row["calls"] for row in self.fields["apis"] if api in (None, row["name"]))

    def findings(self, **wanted: str) -> list[Finding]:
        return [row for row in self.fields["findings"] if wanted.items() <= row.items()]

    def outside(self, verdict: str) -> list[Finding]:
        return [row for row in self.fields["outside"] if row["verdict"] == verdict]

    def total(self, field: str, **wanted: str) -> float:
        return float(sum(row[field] for row in self.findings(**wanted)))

    def warnings(self) -> dict[str, str]:
        return {row["code"]: row["message"] for row in self.fields["warnings"]}

    def details(self) -> list[str]:
        """What to look at when a case fails."""
        doubtful = self.findings(verdict="growing") + self.findings(verdict="inconclusive")
        warnings = [f"warning {code}: {message}" for code, message in self.warnings().items()]
        return [*map(describe, doubtful), *warnings]


def describe(finding: Finding) -> str:
    return (
        "{verdict} {api} ({kind}, {what}): {per_call:+.1f} in {blocks_per_call:.2f} blocks over "
        "{calls} calls, {one_time} once, {owner}; {detail}"
    ).format(what=finding["handle_type"] or finding["resource"], **finding)
