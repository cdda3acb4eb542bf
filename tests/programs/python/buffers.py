"""Usage: buffers.py PACKAGE close|keep. Makes buffers with virtual_memory.py."""

import importlib
import sys

package, kept = importlib.import_module(sys.argv[1]), []
package.start()
for _ in range(100):
    buffer = package.Buffer()
    if sys.argv[2] == "close":
        buffer.close()
    else:
        kept.append(buffer)
