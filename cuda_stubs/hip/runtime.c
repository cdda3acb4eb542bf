/* A stand-in HIP runtime. An event takes 128 B, and each allocation 32 B of bookkeeping. */
#include <hip_subset.h>
#include <stdlib.h>
#include <string.h>

enum { hipErrorNotFound = 500 };

int hipMalloc(void **address, size_t size) {
    *address = malloc(32);
    return 0;
}

int hipFree(void *address) {
    free(address);
    return 0;
}

int hipEventCreate(hipEvent_t *event) {
    *event = malloc(128);
    return 0;
}

int hipEventDestroy(hipEvent_t event) { return hipFree(event); }

int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, int *status) {
    *function = NULL;
#define ANSWER(known)                                                                              \
    if (strcmp(name, #known) == 0)                                                                 \
    *function = (void *)known
    ANSWER(hipMalloc);
    ANSWER(hipFree);
    ANSWER(hipEventCreate);
    ANSWER(hipEventDestroy);
    if (status)
        *status = *function == NULL;
    return *function ? 0 : hipErrorNotFound;
}
