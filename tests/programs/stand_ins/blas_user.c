/* Makes cuBLAS handles, each time with the address of a freed block left in a register. */
#include "cycles.h"
#include <stdint.h>

int cublasCreate_v2(void **handle, uintptr_t stale), cudaFree(void *address);

static int create(void **handle) {
    void *block = malloc(1000);
    volatile uintptr_t stale = (uintptr_t)block;
    free(block);
    return cublasCreate_v2(handle, stale);
}

static void *held[100];
static int count;

CYCLE(work) { OK(cudaFree(NULL)); }
CYCLE(hold) { OK(create(&held[count++])); }
CYCLE(forget) { OK(create(&(void *){0})); }
