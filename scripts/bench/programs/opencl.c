/* Usage: opencl buffers|regions|bare|leaks|builds COUNT [THREADS]. Each thread does COUNT.

   As in a real program, the first buffers of a loop stay alive, unless it is `bare`. */
#define CL_TARGET_OPENCL_VERSION 120
#include "timing.h"
#include <CL/cl.h>
#include <gputrack.h>
#include <string.h>

static cl_device_id device;
static const char *mode;
static long count;

static void build(cl_context context, long index) {
    char text[256];
    const char *source = text;
    snprintf(text, sizeof text,
             "kernel void k(global float *a) { size_t i = get_global_id(0); a[i] = a[i] * %ld + 1; }",
             index + 2);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
    clReleaseProgram(program);
}

static void *work(void *context) {
    int builds = strcmp(mode, "builds") == 0, has_regions = strcmp(mode, "regions") == 0;
    long kept = strcmp(mode, "leaks") == 0 ? count : strcmp(mode, "bare") == 0 ? 0 : 4;
    if (has_regions) gputrack_begin("work");
    for (volatile long i = 0; i < count; i++) {
        if (builds) {
            build(context, i);
        } else {
            cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
            REQUIRE(i < kept || clReleaseMemObject(buffer) == CL_SUCCESS);
        }
    }
    if (has_regions) gputrack_end();
    return NULL;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 || argc == 4);
    mode = argv[1];
    count = atol(argv[2]);
    cl_platform_id platform;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    double seconds = on_threads(argc == 4 ? atoi(argv[3]) : 0, work, context);
    clReleaseContext(context);
    return finish(seconds);
}
