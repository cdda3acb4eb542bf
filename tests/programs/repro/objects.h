/* What the stand-ins' headers lack: an array of the runtime's, and cuBLAS's handle. */
#pragma once
#include <stddef.h>

struct format {
    int x, y, z, w, kind;
};
struct extent {
    size_t width, height, depth;
};

int cudaMalloc3DArray(void **array, const struct format *, struct extent, unsigned flags);
int cudaFreeArray(void *array);
int cublasCreate_v2(void **handle);
int cublasDestroy_v2(void *handle);
