/* A stand-in library that loses 48 B with each object that it makes. */
#include "objects.h"
#include <stdlib.h>

static int make(void **object) {
    *(volatile char *)malloc(48) = 1;
    return !(*object = malloc(8));
}

#ifdef IN_cublasCreate
int cublasCreate_v2(void **handle) { return make(handle); }
int cublasDestroy_v2(void *handle) { return free(handle), 0; }
#else
int cudaMalloc3DArray(void **array, const struct format *format, struct extent size, unsigned flags) {
    return format->x != 32 || size.depth != 8 || flags != 1 || make(array);
}
int cudaFreeArray(void *array) { return free(array), 0; }
#endif
