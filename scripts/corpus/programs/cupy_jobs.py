"""CuPy's solvers and servers. Usage: cupy_jobs.py JOB healthy|leak"""

import random
from concurrent.futures import ThreadPoolExecutor

import cupy
from twins import JOB, LARGE_BYTES, keep_if_leaking


def solve(steps: int) -> None:
    matrix = cupy.ones((64, 64)) + 64 * cupy.eye(64)
    state = cupy.ones(64)
    for step in range(steps):
        state = cupy.linalg.solve(matrix, state + 1)
        state.get()
        if step % 10 == 9:
            keep_if_leaking(cupy.zeros(LARGE_BYTES, cupy.uint8))


def solver() -> None:
    solve(400)


def four_solvers() -> None:
    def solve_on_own_stream(steps: int) -> None:
        with cupy.cuda.Stream():
            solve(steps)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(solve_on_own_stream, [200] * 4))


def arrays() -> None:
    state = cupy.ones(1 << 18, cupy.float32)
    for _ in range(300):
        state = state * 0.5
        keep_if_leaking(state + 1)


def local_memory() -> None:
    """The driver sets 64 KB aside for each thread that the device can run. Prints how much."""
    source = """extern "C" __global__ void large(float *out, int at) {
        volatile float local[16384];
        for (int i = 0; i < 16384; i++) local[i] = i;
        *out = local[at];
    }"""
    cupy.RawKernel(source, "large")((1,), (1,), (cupy.zeros(1, cupy.float32), cupy.int32(7)))
    device = cupy.cuda.Device()
    device.synchronize()
    threads = device.attributes["MultiProcessorCount"]
    print(threads * device.attributes["MaxThreadsPerMultiProcessor"] << 16)


def fft_server() -> None:
    """Signals of 32 lengths pass through CuPy's cache of 16 plans."""
    for request in range(600):
        signal = cupy.ones(64 * random.randint(1, 32), cupy.complex64)
        cupy.fft.fft(signal).get()
        if request % 15 == 14:
            keep_if_leaking(cupy.zeros(LARGE_BYTES, cupy.uint8))


if __name__ == "__main__":
    random.seed(0)
    globals()[JOB]()
