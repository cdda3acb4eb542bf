"""Usage: steps.py COMPILER ever_new|warm_up|buckets [OPTION]. Runs 200 steps, and compiles what is new.

The compiler is `opencl`, the path of NVRTC, or a module that jit.py stands in for.
"""

import ctypes
import functools
import importlib
import sys

compiler, shapes, *options = sys.argv[1:]
driver, results = ctypes.CDLL("./libcuda.so.1"), []


def with_nvrtc(nvrtc, size):
    program, module, code = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.create_string_buffer(9999)
    source = b"__global__ void fill(int *out) { *out = %d; }" % size
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == nvrtc.nvrtcGetPTX(program, code) == 0
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    driver.cuModuleLoadData(ctypes.byref(module), code)  # nvrtc
    return module


def with_opencl(cl, context, size):
    source = f"kernel void fill(global int *out) {{ *out = {size % 2}; }}"
    return cl.Program(context, source).build(cache_dir=False).fill  # opencl


if compiler == "opencl":
    import pyopencl

    build = functools.partial(with_opencl, pyopencl, pyopencl.create_some_context(False))
elif "/" in compiler:
    build = functools.partial(with_nvrtc, ctypes.CDLL(compiler))
else:
    jit = importlib.import_module(compiler)

    def build(size):
        return (jit.compile_only if "host_only" in options else jit.build)(str(size))  # jit


cached = functools.cache(build)
for step in range(200):
    code = cached({"ever_new": step, "warm_up": min(step, 40), "buckets": step * 7 % 24}[shapes])
    kernel = code if isinstance(code, ctypes.c_void_p) else None
    for _ in range(10):
        driver.cuLaunchKernel(kernel)
        driver.cuCtxSynchronize()
    if "keep_results" in options:
        results.append(bytearray(1 << 20))
