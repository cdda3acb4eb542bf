"""A server that gives each request a new thread, on which CuPy makes a new plan."""

import threading

import cupy

signal = cupy.ones(1024, cupy.complex64)
for _ in range(100):
    request = threading.Thread(target=lambda: cupy.fft.fft(signal * 2).get())
    request.start()
    request.join()
