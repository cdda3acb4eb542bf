/* Makes and destroys 200 clFFT plans, and releases everything. See docs/valgrind.md. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clFFT.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", what, status);
        exit(1);
    }
}

static void plan_once(cl_context context, cl_command_queue queue) {
    clfftPlanHandle plan;
    size_t length = 64;
    check(clfftCreateDefaultPlan(&plan, context, CLFFT_1D, &length), "creating a plan");
    check(clfftBakePlan(plan, 1, &queue, NULL, NULL), "baking a plan");
    check(clfftDestroyPlan(&plan), "destroying a plan");
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating a queue");
    check(clfftSetup(NULL), "setting up clFFT");

    for (int i = 0; i < 200; i++)
        plan_once(context, queue);

    check(clfftTeardown(), "tearing down clFFT");
    check(clReleaseCommandQueue(queue), "releasing the queue");
    check(clReleaseContext(context), "releasing the context");
    return 0;
}
