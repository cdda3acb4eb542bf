"""PyTorch, CuPy, JAX and cuda.core, each of which must compute what it does natively."""

import pytest
from lab import about, assert_nothing_grows


@pytest.mark.parametrize(
    "workload",
    [
        pytest.param("torch_compile", marks=pytest.mark.slow),
        "torch_training",
        "torch_dataloader",
        "torch_cudnn",
        "torch_resnet",
        "torch_transformer",
        "torch_training_once",
        "torch_resnet_once",
        "torch_transformer_once",
        "torch_changing_shapes",
        "jax_training",
        "jax_fft",
        "cupy_linear_algebra",
        "cupy_fft",
    ],
)
def test_clean(lab, workload):
    report = lab.watch_framework(workload)
    assert_nothing_grows(report)
    assert not report.findings(reachability="lost")


def test_clean_through_run(lab):
    assert_nothing_grows(lab.watch_framework("torch_training", run_options=[]))


def test_profiler(lab):
    """The profiler keeps a record of every call, so growth under it is real."""
    assert lab.watch_framework("torch_profiler").calls()


@pytest.mark.slow
def test_plan_cache_levels_off(lab):
    report = lab.watch_framework("torch_plan_cache")
    plans = report.findings(library="cufft", handle_type="plan", verdict="levelled-off")
    assert max((kept for finding in plans for _, kept in finding["curve"]), default=0) == 16


def test_nccl_leaks(lab):
    report = lab.watch_framework("torch_all_reduce")
    key = {"api": "ncclAllReduce", "resource": "host", "owner": "library"}
    assert report.total("per_call", **key) == about(160)
    assert report.total("blocks_per_call", **key) == about(1)
    assert len(report.findings(verdict="growing")) == 1


def test_linking(lab):
    report = lab.watch_framework("cuda_core_linking")
    assert report.calls("nvJitLinkCreate") == 40
    assert "driver-names" not in report.warnings(), "the bindings are no runtime"
    assert_nothing_grows(report)


def test_jpeg(lab):
    report = lab.watch_framework("torch_jpeg")
    assert_nothing_grows(report)
    assert {"nvjpeg", "nvml"} <= {row["library"] for row in report.fields["apis"]}
