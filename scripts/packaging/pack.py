"""Packs built binaries as a tarball and as a wheel.

Usage: pack.py ARCH BUILT-FOLDER SHARE-FOLDER DIST-FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
NOTICES = ("LICENSE*", "LICENCE*", "COPYING*", "COPYRIGHT*", "NOTICE*")


def cargo(words: str) -> str:
    return subprocess.check_output(["cargo", *words.split(), "--locked"], cwd=ROOT, text=True)


def linked_packages(arch: str) -> list[dict[str, Any]]:
    """The crates that go into the command or the shim."""
    target = f"{arch}-unknown-linux-gnu"
    tree = cargo(f"tree --workspace --edges normal,no-proc-macro --prefix none --target {target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo(f"metadata --format-version 1 --filter-platform {target}"))
    return [p for p in metadata["packages"] if (p["name"], f"v{p['version']}") in linked]


def write_licences(folder: Path, packages: list[dict[str, Any]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for licence in ROOT.glob("LICENSE-*"):
        shutil.copy(licence, folder)
    with (folder / "LICENSE-THIRD-PARTY").open("wb") as notices:
        for package in (package for package in packages if package["source"]):
            title = "==== {name} {version}: {license} ====\n\n".format_map(package)
            notices.write(title.encode())
            crate = Path(package["manifest_path"]).parent
            for path in sorted(path for pattern in NOTICES for path in crate.glob(pattern)):
                notices.write(path.read_bytes() + b"\n")


def place(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder)


def pack_tarball(root: Path, dist: Path) -> None:
    tarball = dist / f"{root.name}.tar.gz"
    same_every_time = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
    date = f"--mtime=@{os.environ['SOURCE_DATE_EPOCH']}"
    subprocess.check_call(
        ["tar", *same_every_time, date, "-czf", tarball, "-C", root.parent, root.name]
    )


def pack_wheel(info: Path, package: dict[str, Any], arch: str, dist: Path) -> None:
    (info / "METADATA").write_bytes(
        (
            "Metadata-Version: 2.4\n"
            "Name: {name}\n"
            "Version: {version}\n"
            "Summary: {description}\n"
            "License-Expression: {license}\n"
            "Classifier: Environment :: GPU\n"
            "Classifier: Operating System :: POSIX :: Linux\n"
            "Classifier: Topic :: Software Development :: Debuggers\n"
            "Description-Content-Type: text/markdown\n\n"
        )
        .format_map(package)
        .encode()
        + (ROOT / "README.md").read_bytes()
    )
    (info / "WHEEL").write_text(
        "Wheel-Version: 1.0\n"
        "Generator: gputrack\n"
        "Root-Is-Purelib: false\n"
        f"Tag: py3-none-manylinux_2_17_{arch}\n"
        f"Tag: py3-none-manylinux2014_{arch}\n"
    )
    subprocess.check_call([sys.executable, "-m", "wheel", "pack", info.parent, "-d", dist])


def main(arch: str, built: Path, share: Path, dist: Path) -> None:
    packages = linked_packages(arch)
    package = next(package for package in packages if package["name"] == "gputrack")
    name = f"gputrack-{package['version']}"
    dist.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, f"{name}-{arch}-linux")
        place(built / "gputrack", root / "bin")
        place(built / "libgputrack.so", root / "lib")
        place(ROOT / "README.md", root)
        shutil.copytree(share, root / "share")
        shutil.copytree(ROOT / "docs", root / "docs")
        write_licences(root, packages)
        pack_tarball(root, dist)

        # The command carries the shim, so the wheel needs no copy of it.
        data, info = (Path(scratch, "wheel", f"{name}.{part}") for part in ("data", "dist-info"))
        place(built / "gputrack", data / "scripts")
        shutil.copytree(share, data / "data/share")
        write_licences(info / "licenses", packages)
        pack_wheel(info, package, arch, dist)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
