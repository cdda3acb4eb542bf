"""`gputrack attach` to frameworks that were started without it."""

import signal
import subprocess
import sys
import time

import pytest
from lab import MIB, about, needs
from report import Report
from toolkit import PROGRAMS

SERVER = PROGRAMS.parent / "attach" / "server.py"
TEXT = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


@pytest.mark.parametrize("variant", ["keep", "drop"])
@pytest.mark.parametrize(("package", "api"), [("torch", "torch.Tensor"), ("cupy", "cupy.ndarray")])
def test_server(lab, package, api, variant):
    needs(package)
    with subprocess.Popen([sys.executable, SERVER, package, variant], **TEXT) as server:
        assert server.stdout.readline() == "ready\n"
        command = [lab.gputrack, "attach", str(server.pid), "-o", lab.folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as attach:
            try:
                assert any("Ctrl-C" in line for line in attach.stderr)
                for _ in range(40):
                    print(10, file=server.stdin, flush=True)
                    assert server.stdout.readline() == "served\n"
                    time.sleep(0.05)
            finally:
                attach.send_signal(signal.SIGINT)
            print(attach.stderr.read())
        assert server.communicate()[0] == "unharmed\n"
    assert (attach.returncode, server.returncode) == (0, 0)

    report = Report.busiest(lab.folder)
    held = next(row for row in report.fields["held_at_attach"] if row["api"] == api)
    holders = [(holder["path"], holder["bytes"]) for holder in held["holders"][:2]]
    assert holders == [("server.weights[*]", 48 * MIB), ("server.history[*]", 10 * MIB)]
    assert "calls-not-seen" in report.warnings()
    if variant == "drop":
        assert not report.findings(verdict="growing")
    else:
        (leak,) = report.findings(verdict="growing", api=api)
        assert leak["per_call"] == about(MIB, 0.05)
        assert leak["holders"][0]["path"] == "server.history[*]"
