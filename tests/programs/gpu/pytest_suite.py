"""For `pytest --gputrack`: healthy PyTorch tests, and two that keep a tensor."""

import functools
import gc
import unittest
from typing import Any

import pytest
import torch
from torch_operations import OPERATIONS, compare_with_cpu

kept: list[Any] = []


@pytest.fixture(scope="module")
def model() -> Any:
    layers = torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)
    return torch.nn.Sequential(*layers).cuda()


@pytest.fixture
def batch() -> Any:
    return torch.randn(32, 64, device="cuda")


@functools.cache
def table() -> Any:
    return torch.arange(1 << 18, device="cuda")


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name: str) -> None:
    compare_with_cpu(name)


def test_training(model: Any, batch: Any) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for _ in range(5):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    assert model(batch).isfinite().all()


def test_cache() -> None:
    assert table()[7] == 7


def test_cycle(batch: Any) -> None:
    cycle: list[Any] = [batch + 1]
    cycle.append(cycle)
    assert gc.is_tracked(cycle)


def test_new_stream(batch: Any) -> None:
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        assert (batch @ batch.T).isfinite().all()


def test_pinned(batch: Any) -> None:
    assert torch.equal(batch.cpu().pin_memory().cuda(non_blocking=True), batch)


class Attributes(unittest.TestCase):
    def test_instance(self) -> None:
        self.ones = torch.ones(1024, device="cuda")
        self.assertEqual(self.ones.sum().item(), 1024)


def test_keeps_a_tensor() -> None:
    kept.append(torch.ones(1 << 18, device="cuda"))  # 1.0 MiB


def test_keeps_a_loss(model: Any, batch: Any) -> None:
    with torch.no_grad():
        kept.append(model(batch).sum())  # 512 B
