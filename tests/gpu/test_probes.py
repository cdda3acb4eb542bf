"""A probe runs without gputrack, and prints how a vendor's library behaves. `-rP` shows that."""

import pytest
from commands import Failed
from toolkit import Build

LIBRARIES = {
    "pool_caches": None,
    "graph_destroy_frees": None,
    "async_after_reset": None,
    "plan_values": "cufft",
    "failed_plan": "cufft",
    "plan_after_reset": "cufft",
    "cublas_after_reset": "cublas",
    "nccl_in_progress": "nccl",
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_probe(lab, cycles, name):
    command = cycles(Build(library=LIBRARIES[name]), f"probe_{name}", 1)
    try:
        print(answer := lab.run(command))
    except Failed as crash:
        pytest.xfail(f"the vendor's library did not survive it: {crash}")
    assert answer
