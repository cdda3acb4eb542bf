"""Usage: xla_jobs.py PLUGIN healthy|leak|parameters. Prints the bytes in use at the end."""

import ctypes
import sys

plugin = ctypes.CDLL(sys.argv[1])
plugin.execute.restype = ctypes.c_void_p
plugin.drop.argtypes = [ctypes.c_void_p]
plugin.start()


def tree_map(leaves):
    return [plugin.execute(1 << 20) for _ in range(leaves)]


if sys.argv[2] == "parameters":
    tree_map(48)
    sys.exit()
for _ in range(300):
    array = plugin.execute((1 << 20) - 100)  # made
    if sys.argv[2] == "healthy":
        plugin.drop(array)
print(plugin.bytes_in_use())
