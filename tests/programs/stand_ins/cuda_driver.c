/* Cycles on the stand-in CUDA driver, which this program links directly. */
#include "cycles.h"
#include <cuda.h>

enum { GRANULE = 2 << 20 };
static const CUmemAllocationProp on_device = {.type = 1, .location.type = 1};

CYCLE(init) { OK(cuInit(0)); }
CYCLE(look_up) { OK(cuGetProcAddress_v2("cuInit", &(void *){0}, 12000, 0, NULL)); }

CYCLE(forget_context) {
    init();
    OK(cuCtxCreate_v2(&(CUcontext){0}, 0, 0));
}

CYCLE(forget_memory) { OK(cuMemAlloc_v2(&(CUdeviceptr){0}, 1000)); }

CYCLE(destroy_context) {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    OK(cuCtxDestroy_v2(context));
}

CYCLE(use_context) {
    forget_context();
    forget_memory();
    OK(cuEventCreate(&(CUevent){0}, 0));
    destroy_context();
}

/* The mapping keeps the memory alive after its handle is released. */
static CUdeviceptr map_memory(void) {
    CUmemGenericAllocationHandle memory;
    CUdeviceptr address;
    OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    OK(cuMemCreate(&memory, GRANULE, &on_device, 0));
    OK(cuMemMap(address, GRANULE, 0, memory, 0));
    OK(cuMemRelease(memory));
    return address;
}

CYCLE(forget_mapping) { map_memory(); }

CYCLE(use_mapping) {
    CUdeviceptr address = map_memory();
    OK(cuMemUnmap(address, GRANULE));
    OK(cuMemAddressFree(address, GRANULE));
}
