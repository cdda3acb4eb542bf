"""Names the requests and steps of a program that runs under gputrack."""

from gputrack._regions import region

__all__ = ["region"]
