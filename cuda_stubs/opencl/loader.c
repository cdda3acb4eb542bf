/* A stand-in OpenCL loader, which opens the one runtime named by RUNTIME. */
#include "dispatch.h"
#include <dlfcn.h>

int clGetPlatformIDs(unsigned capacity, cl_platform_id *platforms, unsigned *count) {
    void *runtime = dlopen(RUNTIME, RTLD_NOW);
    if (!runtime)
        return CL_PLATFORM_NOT_FOUND_KHR;
    __typeof__(clGetPlatformIDs) *list = dlsym(runtime, "clIcdGetPlatformIDsKHR");
    return list(capacity, platforms, count);
}

int clGetDeviceIDs(cl_platform_id platform, uint64_t type, unsigned capacity, cl_device_id *devices,
                   unsigned *count) {
    return DISPATCH(platform)->get_device_ids(platform, type, capacity, devices, count);
}

cl_context clCreateContext(const intptr_t *properties, unsigned count, const cl_device_id *devices,
                           cl_notify *notify, void *user_data, int *error) {
    return DISPATCH(devices[0])
        ->create_context(properties, count, devices, notify, user_data, error);
}

int clReleaseContext(cl_context context) { return DISPATCH(context)->release_context(context); }
