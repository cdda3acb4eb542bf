/* Built as a library under some name: the code that makes events for a pool, and holds them. */
#include "require.h"
#include <cuda_runtime.h>

void add_to_pool(void) {
    static cudaEvent_t pool[10000];
    static int count;
    OK(cudaEventCreate(&pool[count++]));
}
