/* An OpenCL layer that loses 96 B in the function FAULTY, whenever LOSES is true of its arguments.
 * The loader puts it above the real runtime when OPENCL_LAYERS names it. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m, T n
static cl_icd_dispatch ours;
static size_t (*real)(WORDS(size_t));

static size_t faulty(WORDS(size_t)) {
    size_t result = real(WORDS());
    if (LOSES)
        *(volatile char *)malloc(96) = 1;
    return result;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *needed) {
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof(cl_layer_api_version)))
        return CL_INVALID_VALUE;
    if (value)
        *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (needed)
        *needed = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *below, cl_uint *our_entries,
                   const cl_icd_dispatch **table) {
    *our_entries = sizeof ours / sizeof(void *);
    memcpy(&ours, below, (entries < *our_entries ? entries : *our_entries) * sizeof(void *));
    real = (void *)below->FAULTY;
    ours.FAULTY = (void *)faulty;
    *table = &ours;
    return CL_SUCCESS;
}
