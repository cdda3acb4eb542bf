"""Usage: opencl_cycles.py LOADER clean|probe. OpenCL through ctypes, which needs no headers."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

ALL_DEVICES = c_uint64(0xFFFFFFFF)
CONTEXT_REFERENCE_COUNT = 0x1080
NO_FLAGS = c_uint64(0)
BUFFER_SIZE, WORD_SIZE = c_size_t(4096), c_size_t(4)

loader = ctypes.CDLL(sys.argv[1])


def call(name: str, *arguments: object) -> None:
    if status := loader[name](*arguments):
        sys.exit(f"{name} gave {status}")


def create(name: str, *arguments: object) -> c_void_p:
    function, status = loader[name], ctypes.c_int()
    function.restype = c_void_p
    handle = function(*arguments, byref(status))
    if not handle:
        sys.exit(f"{name} gave {status.value}")
    return c_void_p(handle)


def fill_a_buffer(device: c_void_p) -> tuple[c_void_p, c_void_p]:
    """Returns the new context and the fill's event. Everything else is released."""
    context = create("clCreateContext", None, 1, byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, NO_FLAGS)
    buffer = create("clCreateBuffer", context, NO_FLAGS, BUFFER_SIZE, None)
    event, fill = c_void_p(), (byref(c_uint(7)), WORD_SIZE, c_size_t(0), BUFFER_SIZE)
    call("clEnqueueFillBuffer", queue, buffer, *fill, 0, None, byref(event))
    call("clFinish", queue)
    call("clReleaseMemObject", buffer)
    call("clReleaseCommandQueue", queue)
    return context, event


def references(context: c_void_p) -> int:
    count = c_uint()
    call("clGetContextInfo", context, CONTEXT_REFERENCE_COUNT, WORD_SIZE, byref(count), None)
    return count.value


def main() -> None:
    platform, device = c_void_p(), c_void_p()
    call("clGetPlatformIDs", 1, byref(platform), None)
    call("clGetDeviceIDs", platform, ALL_DEVICES, 1, byref(device), None)
    if sys.argv[2] == "probe":
        context, event = fill_a_buffer(device)
        with_event = references(context)
        call("clReleaseEvent", event)
        print(f"context references: {with_event} with an event open, {references(context)} without")
        return
    for _ in range(30):
        context, event = fill_a_buffer(device)
        call("clReleaseEvent", event)
        call("clReleaseContext", context)


if __name__ == "__main__":
    main()
