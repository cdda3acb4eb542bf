"""What holds frameworks' arrays, and that searching for it changes no result."""

import sys

import pytest
from lab import needs
from toolkit import PROGRAMS

HOLDERS = PROGRAMS.parent / "holders"


@pytest.mark.parametrize(
    ("package", "case", "path", "kind"),
    [
        ("torch", "hook", "seen[*]", "reference"),
        ("torch", "workspace", "outputs[*]", "reference"),
        ("torch", "view", "corners[*]", "view"),
        ("torch", "graph", "total.grad_fn", "graph"),
        # Which variable leads to the server depends on what its threads were doing at the search.
        ("torch", "threaded_server", ".replies[*]", "reference"),
        ("torch", "asyncio_server", ".replies[*]", "reference"),
        ("cupy", "cupy_view", "crops[*]", "view"),
        ("cupy", "cupy_lookalike", "kept[*]", "reference"),
        ("jax", "jax_results", "results[*]", "reference"),
    ],
)
def test_holder(lab, package, case, path, kind):
    needs(package)
    report = lab.watch([sys.executable, HOLDERS / "tensors.py", case])
    holder = report.findings(verdict="growing")[0]["holders"][0]
    found = holder["path"][-len(path) :] if path.startswith(".") else holder["path"]
    assert (found, holder["kind"]) == (path, kind)


def test_the_readmes_example(lab):
    needs("torch")
    report = lab.watch([sys.executable, PROGRAMS.parents[2] / "docs" / "train.py"], [])
    leak = report.findings(verdict="growing")[0]
    assert (leak["api"], leak["per_step"], leak["calls"]) == ("torch.Tensor", 1 << 20, 1000)
    assert leak["evidence"] == "it holds 1,000 tensors made at train.py:7"
    assert (leak["holders"][0]["path"], leak["holders"][0]["line"]) == ("outputs[*]", 11)


@pytest.mark.parametrize("job", ["compiled", "graphed", "checkpointed", "parallel", "loaded"])
def test_searches_change_nothing(lab, job):
    needs("torch")
    command = [sys.executable, HOLDERS / "searched.py", HOLDERS / "training.py", "cuda", job]
    lab.watch(command)
    assert lab.output.split()[-1] == lab.run(command).split()[-1]
