"""A leaking test's failure, in words."""

from __future__ import annotations

import linecache
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

from gputrack.pytest_plugin.growth import Growth
from gputrack.pytest_plugin.shim import Site

FINDINGS_SHOWN = 6
SITES_SHOWN = 3
NOUNS = {"fd": "file descriptor", "thread": "thread"}


def size(amount: int) -> str:
    """As in a report: exact while that is short."""
    if amount < 100_000:
        return f"{amount:,} B"
    power = min((amount.bit_length() - 1) // 10, 4)
    return f"{amount / 1024**power:.1f} {' KMGT'[power]}iB"


def quantity(site: Site, amount: int) -> str:
    if site.is_bytes:
        return f"{size(amount)} of {site.resource} memory"
    noun = site.handle_type or NOUNS.get(site.resource, "handle")
    if amount != 1:
        noun = noun[:-1] + "ies" if noun.endswith("ry") else noun + "es"[not noun.endswith("s") :]
    return f"{amount:,} {noun}"


def kept(growth: Growth, repeats: int) -> str:
    rises = len(growth.trend.rises)
    how_many = "each" if rises == repeats else rises
    return f"{quantity(growth.site, growth.amount)} on {how_many} of {repeats} repeats"


def doubt(growth: Growth, repeats: int) -> str:
    return f"inconclusive: {growth.site.subject} kept {kept(growth, repeats)}"


def sites_shown(leaks: Sequence[Growth]) -> list[int]:
    return [site.id for leak in leaks[:FINDINGS_SHOWN] for site, _ in leak.shares[:SITES_SHOWN]]


def place(site: Site, folder: Path) -> str:
    file = Path(site.file or "")
    return f"{file.relative_to(folder) if file.is_relative_to(folder) else file}:{site.line}"


def failure(
    leaks: Sequence[Growth], stacks: Mapping[int, Site], repeats: int, limit: int, item: pytest.Item
) -> tuple[str, tuple[str | None, int | None]]:
    """The message, and the file and line to blame. `stacks` has the sites that are shown."""
    folder, first = item.config.invocation_params.dir, stacks[leaks[0].site.id]
    at = f" at {place(first, folder)}" if first.file else ""
    over = f", over its limit of {size(limit)}" if limit else ""
    lines = [f"keeps {kept(leaks[0], repeats)}{at}{over}"]
    if first.file and (source := linecache.getline(first.file, first.line or 0).strip()):
        lines += ["", f"    {source}"]
    lines.append("")
    for leak in leaks[:FINDINGS_SHOWN]:
        holder = "held by the application" if leak.site.is_applications else "inside the library"
        lines.append(f"{leak.site.subject}  +{kept(leak, repeats)}, {holder}")
        lines += [f"    {line}" for line in stacks[leak.site.id].holders]
        for site, share in leak.shares[:SITES_SHOWN]:
            amount = f"{quantity(site, share)}: " if len(leak.shares) > 1 else ""
            lines += [f"    {amount}{outline}" for outline in [stacks[site.id].outline] if outline]
    if len(leaks) > FINDINGS_SHOWN:
        lines.append(f"and {len(leaks) - FINDINGS_SHOWN} more")
    return "\n".join(lines), (first.file, first.line)
