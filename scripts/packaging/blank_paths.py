"""Overwrites the build folder's path in a binary with a relative one of the same length.

The demo's programs keep their debug information, and no flag remaps that of zig's start-up files.

Usage: blank_paths.py BINARY FOLDER
"""

import os
import sys
from pathlib import Path

binary, folder = Path(sys.argv[1]), os.fsencode(sys.argv[2])
blank = b".".ljust(len(folder), b"/")
binary.write_bytes(
    binary.read_bytes().replace(folder + b"/", blank + b"/").replace(folder + b"\0", blank + b"\0")
)
