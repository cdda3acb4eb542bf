/* Built as a library under some name: the code that makes events or plans for a pool, and holds them. */
#include "require.h"
#include <cuda_runtime.h>
#include <cufft.h>

void add_event(void) {
    static cudaEvent_t pool[10000];
    static int count;
    OK(cudaEventCreate(&pool[count++]));
}

void add_plan(void) { OK(cufftCreate(&(cufftHandle){0})); }
