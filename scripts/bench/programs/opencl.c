/* Usage: opencl buffers|builds COUNT */
#define CL_TARGET_OPENCL_VERSION 120
#include "timing.h"
#include <CL/cl.h>
#include <string.h>

static void build(cl_context context, cl_device_id device, long index) {
    char text[256];
    const char *source = text;
    snprintf(text, sizeof text,
             "kernel void k(global float *a) { size_t i = get_global_id(0); a[i] = a[i] * %ld + 1; }",
             index + 2);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
    clReleaseProgram(program);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    cl_platform_id platform;
    cl_device_id device;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    int builds = strcmp(argv[1], "builds") == 0;
    double start = now();
    for (long i = 0, count = atol(argv[2]); i < count; i++) {
        if (builds) {
            build(context, device, i);
        } else {
            cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
            REQUIRE(clReleaseMemObject(buffer) == CL_SUCCESS);
        }
    }
    double seconds = now() - start;
    clReleaseContext(context);
    return finish(seconds);
}
