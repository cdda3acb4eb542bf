/* The `start` cycle of the programs on a real OpenCL runtime: a context, a queue and a buffer. */
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include "cycles.h"
#include <CL/cl.h>

enum { BUFFER_SIZE = 4096 };

static cl_device_id device;
static struct workspace {
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
} work;

static struct workspace open_workspace(void) {
    struct workspace new;
    REQUIRE(new.context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(new.queue = clCreateCommandQueue(new.context, device, 0, NULL));
    REQUIRE(new.buffer = clCreateBuffer(new.context, CL_MEM_READ_WRITE, BUFFER_SIZE, NULL, NULL));
    return new;
}

static void close_workspace(struct workspace old) {
    OK(clReleaseMemObject(old.buffer));
    OK(clReleaseCommandQueue(old.queue));
    OK(clReleaseContext(old.context));
}

CYCLE(start) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    work = open_workspace();
}

CYCLE(stop) { close_workspace(work); }
