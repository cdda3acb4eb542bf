/* A CUDA runtime whose calls do nothing, with made-up device addresses. */
#include <stdint.h>
#include <stdlib.h>

int cudaMalloc(void **address, size_t size) {
    static _Atomic uintptr_t next = 0x600000000000;
    *address = (void *)(next += size);
    return 0;
}

int cudaEventCreate(void **event) { return !(*event = malloc(64)); }
int cudaEventRecord(void) { return 0; }
int cudaMemset(void) { return 0; }
int cudaLaunchKernel(void) { return 0; }
int cudaDeviceSynchronize(void) { return 0; }
