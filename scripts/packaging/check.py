"""Checks that a release's binaries will run on an old glibc, and that the shim is fit to preload.

Usage: check.py GLIBC-VERSION FOLDER
"""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

ROOT = Path(__file__).resolve().parents[2]

# Before glibc 2.34 these hold functions that the shim's hooks go on to.
FORWARDED_TO = {"libdl.so.2", "libpthread.so.0", "librt.so.1"}
ALLOWED = re.compile(r"lib(c|m|dl|pthread|rt|util|gcc_s)\.so\.\d|ld-linux-.*")
# The shim's tables are zeros that a process pays for only when it touches them.
MOST_DATA_IN_FILE = 64 * 1024


def needed(elf: ELFFile) -> set[str]:
    return {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}


def release_number(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", text)]


def declared_hooks() -> set[str]:
    """The rows of the shim's `exports!` tables, and the functions that it exports by hand."""
    row = r"^ +(\w+): (?:observe|surround|sample \w+)\("
    by_hand = r"no_mangle\)+\]\n(?:#.*\n)*.*\bfn (\w+)"
    renamed = r'export_name = "(\w+)"'
    source = "".join(path.read_text() for path in ROOT.glob("shim/src/**/*.rs"))
    forms = (row, by_hand, renamed)
    return {name for form in forms for name in re.findall(form, source, re.MULTILINE)}


def portability_faults(content: bytes, glibc: str) -> Iterator[str]:
    elf = ELFFile(io.BytesIO(content))
    yield from (f"needs {name}" for name in needed(elf) if not ALLOWED.fullmatch(name))
    for _, versions in elf.get_section_by_name(".gnu.version_r").iter_versions():
        for name in (version.name for version in versions if version.name.startswith("GLIBC")):
            if not release_number(name) or release_number(name) > release_number(glibc):
                yield f"needs {name}"
    for folder in (ROOT, Path.home() / ".cargo", Path.home() / ".rustup"):
        if f"{folder}/".encode() in content:
            yield f"has the path {folder} in it"


def shim_faults(content: bytes) -> Iterator[str]:
    elf = ELFFile(io.BytesIO(content))
    yield from (f"does not load {name}" for name in FORWARDED_TO - needed(elf))

    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    exported = {
        symbol.name: symbol["st_info"]["type"]
        for symbol in symbols
        if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
    }
    hooks = declared_hooks()
    yield from (f"exports {name}, which is no hook" for name in exported.keys() - hooks)
    yield from (f"does not export {name}" for name in hooks - exported.keys())
    # That is pyelftools' name for STT_GNU_IFUNC.
    if exported.get("gputrack_scan") != "STT_LOOS":
        yield "does not export gputrack_scan as an IFUNC"
    if elf.get_section_by_name(".data")["sh_size"] > MOST_DATA_IN_FILE:
        yield "has its zeroed tables in .data, not in .bss"


def main(glibc: str, folder: str) -> None:
    command, shim = (Path(folder, name).read_bytes() for name in ("gputrack", "libgputrack.so"))
    faults = [f"gputrack {fault}" for fault in portability_faults(command, glibc)]
    for fault in (*portability_faults(shim, glibc), *shim_faults(shim)):
        faults.append(f"libgputrack.so {fault}")
    if shim not in command:
        faults.append("gputrack does not embed this libgputrack.so")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
