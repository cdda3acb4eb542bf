"""Presses Ctrl-C once on a terminal that runs the given command, and prints how it ended."""

import os
import pty
import sys

PROGRAM = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
raise SystemExit(2 if signal.sigtimedwait([signal.SIGINT], 0.5) else 1)
"""

pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], [*sys.argv[1:], sys.executable, "-c", PROGRAM])
while b"ready" not in os.read(terminal, 4096):
    pass
os.write(terminal, b"\x03")
print("interrupts:", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
