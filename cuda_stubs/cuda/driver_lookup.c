/* The stand-in driver's cuGetProcAddress. With -Bsymbolic, its answers bypass the symbol table. */
#include "driver_functions.h"
#include <cuda.h>
#include <string.h>

static void *find(const char *wanted, int version) {
    if (version < 12000 && strcmp(wanted, "cuGetProcAddress") == 0)
        return (void *)cuGetProcAddress;
#define ANSWER(name, suffix)                                                                       \
    if (strcmp(wanted, #name) == 0)                                                                \
        return (void *)name##suffix;
    DRIVER_FUNCTIONS(ANSWER)
    return NULL;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
    *function = find(name, version);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* Unlike the first version, this one succeeds with a null answer for an unknown name. */
CUresult cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                             int *status) {
    *function = find(name, version);
    if (status)
        *status = *function == NULL;
    return CUDA_SUCCESS;
}
