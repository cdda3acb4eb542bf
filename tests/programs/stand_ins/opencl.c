/* Makes and releases contexts on a stand-in OpenCL runtime. */
#include "cycles.h"
#include <opencl_subset.h>

CYCLE(context) {
    cl_platform_id platform;
    static cl_device_id device;
    if (!device) {
        OK(clGetPlatformIDs(1, &platform, NULL));
        OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    }
    cl_context created = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    REQUIRE(created);
    OK(clReleaseContext(created));
}
