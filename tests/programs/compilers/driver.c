/* A stand-in for the CUDA driver's modules, which take 40,000 bytes, and more at their first launch. */
#include <stdint.h>
#include <stdlib.h>

int cuModuleLoadData(void **module, const void *image) {
    static void **newest;
    void **made = calloc(1, 40000);
    made[1] = newest;
    *module = newest = made;
    return !image;
}

int cuMemAlloc_v2(uintptr_t *memory, size_t size) {
    static uintptr_t next = 1ul << 44;
    *memory = next += size;
    return 0;
}

int cuLaunchKernel(void **module) {
    if (module && !*module) *module = malloc(1000);
    return 0;
}

int cuCtxSynchronize(void) { return 0; }
