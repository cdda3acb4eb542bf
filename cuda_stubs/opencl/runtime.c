/* A stand-in OpenCL runtime. Its first context sets the device up, in a way that each vendor's
 * file defines. */
#include "dispatch.h"
#include <stdlib.h>

int set_up_device(void);

static const struct dispatch functions;
static const struct dispatch *platform = &functions, *device = &functions;

int clIcdGetPlatformIDsKHR(unsigned capacity, cl_platform_id *platforms, unsigned *count) {
    if (capacity)
        platforms[0] = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static int get_device_ids(cl_platform_id platform, uint64_t type, unsigned capacity,
                          cl_device_id *devices, unsigned *count) {
    if (capacity)
        devices[0] = (cl_device_id)&device;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_context create_context(const intptr_t *properties, unsigned count,
                                 const cl_device_id *devices, cl_notify *notify, void *user_data,
                                 int *error) {
    static int ready;
    ready = ready || set_up_device();
    if (error)
        *error = ready ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
    if (!ready)
        return NULL;
    const struct dispatch **context = malloc(256);
    *context = &functions;
    return (cl_context)context;
}

static int release_context(cl_context context) {
    free(context);
    return CL_SUCCESS;
}

static const struct dispatch functions = {get_device_ids, create_context, release_context};
