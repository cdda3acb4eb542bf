"""Prints the licences of the crates that go into the command or the shim.

Usage: licences.py ARCH
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
NOTICES = ("LICENSE*", "LICENCE*", "COPYING*", "COPYRIGHT*", "NOTICE*")


def cargo(words: str) -> str:
    return subprocess.check_output(["cargo", *words.split(), "--locked"], cwd=ROOT, text=True)


def linked_packages(arch: str) -> list[dict[str, Any]]:
    target = f"{arch}-unknown-linux-gnu"
    tree = cargo(f"tree --workspace --edges normal,no-proc-macro --prefix none --target {target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo(f"metadata --format-version 1 --filter-platform {target}"))
    return [p for p in metadata["packages"] if (p["name"], f"v{p['version']}") in linked]


def main(arch: str) -> None:
    for package in (package for package in linked_packages(arch) if package["source"]):
        title = "==== {name} {version}: {license} ====\n\n".format_map(package)
        sys.stdout.buffer.write(title.encode())
        crate = Path(package["manifest_path"]).parent
        for path in sorted(path for pattern in NOTICES for path in crate.glob(pattern)):
            sys.stdout.buffer.write(path.read_bytes() + b"\n")


if __name__ == "__main__":
    main(sys.argv[1])
