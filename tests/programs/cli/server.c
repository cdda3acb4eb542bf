/* Usage: server keep|drop    Serves a request every 5 ms until its input ends, each with a buffer of
 * 64 KiB that it keeps or releases. It prints a line after 300 of them. With OPENCL defined it uses
 * OpenCL, and otherwise CUDA. */
#include "require.h"
#include <poll.h>
#include <string.h>

enum { SIZE = 64 << 10 };

#ifdef OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static __attribute__((noinline)) void request(int keeps) {
    static cl_context context;
    if (!context) {
        cl_platform_id platform;
        cl_device_id device;
        OK(clGetPlatformIDs(1, &platform, NULL));
        OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    }
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL); /* opencl */
    REQUIRE(buffer);
    if (!keeps)
        OK(clReleaseMemObject(buffer));
}
#else
#include <cuda_runtime.h>

static __attribute__((noinline)) void request(int keeps) {
    void *buffer;
    OK(cudaMalloc(&buffer, SIZE)); /* cuda */
    if (!keeps)
        OK(cudaFree(buffer));
}
#endif

int main(int argc, char **argv) {
    REQUIRE(argc >= 2);
    struct pollfd input = {.fd = 0, .events = POLLIN};
    for (int served = 1; served <= 300 || poll(&input, 1, 0) == 0; served++) {
        request(strcmp(argv[1], "keep") == 0);
        if (served == 300)
            REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0);
        poll(NULL, 0, 5);
    }
    return 0;
}
