/* How the stand-in loader calls a runtime: each object begins with its table of functions. */
#pragma once
#include <opencl_subset.h>

struct dispatch {
    __typeof__(clGetDeviceIDs) *get_device_ids;
    __typeof__(clCreateContext) *create_context;
    __typeof__(clReleaseContext) *release_context;
};

#define DISPATCH(object) (*(const struct dispatch *const *)(object))
