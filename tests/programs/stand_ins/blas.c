/* A cuBLAS whose handle has an event of its own. */
#include <cuda_runtime.h>
#include <stdlib.h>

int cublasCreate_v2(void **handle) {
    cudaEvent_t *event = malloc(1000);
    cudaEvent_t **record = *handle = malloc(100);
    *record = event;
    return cudaEventCreate(event);
}
