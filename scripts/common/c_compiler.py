"""Builds the C programs that run on PoCL."""

from pathlib import Path

from commands import execute

PROJECT = Path(__file__).resolve().parents[2]
TEST_PROGRAMS = PROJECT / "tests" / "programs"
POCL = Path("/etc/OpenCL/vendors/pocl.icd")


def compile_c(output: Path, *arguments: object) -> Path:
    # Unoptimised, so that every call site in the source is one in the program.
    flags = ["-std=gnu2x", "-O0", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]
    command = ["cc", *flags, f"-I{TEST_PROGRAMS}", "-o", output, *arguments]
    execute(command, output.with_name(f"cc-{output.stem}"), timeout=120)
    return output
