"""A test suite that compares different operations on the GPU with the CPU, once each.

Usage: torch_suite.py all|NUMBER healthy|leak    Runs all of the tests, or the first NUMBER.
"""

import sys
import unittest

import torch
from torch_operations import OPERATIONS, compare_with_cpu
from twins import JOB, use_large_tensor


class AgreesWithCpu(unittest.TestCase):
    def __init__(self, name: str) -> None:
        super().__init__("compare")
        self.name = name

    def setUp(self) -> None:
        use_large_tensor()

    def compare(self) -> None:
        compare_with_cpu(self.name)

    def __str__(self) -> str:
        return self.name


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    names = list(OPERATIONS)[: None if JOB == "all" else int(JOB)]
    suite = unittest.TestSuite(map(AgreesWithCpu, names))
    return int(not unittest.TextTestRunner().run(suite).wasSuccessful())


if __name__ == "__main__":
    sys.exit(main())
