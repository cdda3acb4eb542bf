"""Blanks a machine's folders and names in a ledger, at equal length, whatever its layout."""

import getpass
import os
import re
import socket
import string
import sys
from collections.abc import Iterable
from pathlib import Path

# These say nothing about a machine or its user.
STANDARD_FOLDERS = re.compile(r"/|/tmp|/(usr|lib|lib64|bin|etc)(/.*)?")
# A short name also turns up by chance among numbers, so only text is searched.
TEXT = re.compile(rb"[\x20-\x7e\x80-\xfe]{8,}")


def private_folders(others: Iterable[Path]) -> list[bytes]:
    """The longest come first, so that a folder inside another is blanked whole."""
    folders = [*others, Path.home(), Path(sys.prefix), Path(sys.base_prefix)]
    for variable in ["LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH"]:
        folders += map(Path, os.environ.get(variable, "").split(":"))
    absolute = [folder for folder in folders if folder.is_absolute()]
    names = {str(form) for folder in absolute for form in (folder, folder.resolve())}
    private = (os.fsencode(name) for name in names if not STANDARD_FOLDERS.fullmatch(name))
    return sorted(private, key=lambda name: (-len(name), name))


def neutralise(ledger: bytes, folders: Iterable[Path]) -> bytes:
    """Blanks these folders, the home folder, Python's own, and the host's and the user's name."""
    # A letter for each, so that different folders stay different.
    letters = string.ascii_lowercase.encode()
    blanks = {
        folder: b"/".ljust(len(folder), bytes([letters[index % len(letters)]]))
        for index, folder in enumerate(private_folders(folders))
    }
    names = b"|".join(
        re.escape(name.encode()) for name in (socket.gethostname(), getpass.getuser())
    )
    # As a JSON string, or between the dots of a report's name. Elsewhere a host called `cuda`
    # would take the libraries' names with it.
    whole_name = re.compile(rb'(?<=")(?:%b)(?=")|(?<=\.)(?:%b)(?=\.\d)' % (names, names))

    def blank(match: re.Match[bytes]) -> bytes:
        text = match[0]
        for folder, replacement in blanks.items():
            text = text.replace(folder, replacement)
        return whole_name.sub(lambda name: b"x" * len(name[0]), text)

    return TEXT.sub(blank, ledger)
