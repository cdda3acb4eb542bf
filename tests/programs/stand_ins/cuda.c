/* Cycles on the stand-in CUDA runtime and cuFFT. */
#include "cycles.h"
#include <cuda_runtime.h>
#include <cufft.h>

static cufftResult make_plan(cufftHandle *plan, int points) {
    return cufftPlanMany(plan, 1, &points, NULL, 1, points, NULL, 1, points, CUFFT_C2C, 8);
}

/* The program's own, though named like the runtime's. */
__attribute__((noinline)) void cudaCheck(cudaError_t error) { OK(error); }

CYCLE(free_null) { cudaCheck(cudaFree(0)); }
CYCLE(reset) { OK(cudaDeviceReset()); }

CYCLE(plan) {
    cufftHandle handle;
    OK(make_plan(&handle, 1024));
    OK(cufftDestroy(handle));
}

CYCLE(everything) {
    cudaEvent_t event;
    cudaStream_t stream;
    void *device, *managed, *pinned, *pooled;
    OK(cudaEventCreate(&event) || cudaStreamCreate(&stream));
    OK(cudaMalloc(&device, 1000) || cudaMallocManaged(&managed, 2000, cudaMemAttachGlobal));
    OK(cudaMallocHost(&pinned, 3000) || cudaMallocAsync(&pooled, 4000, stream));
    /* Either form of free takes either form of allocation. */
    OK(cudaFreeAsync(device, stream) || cudaFree(pooled));
    OK(cudaFree(managed) || cudaFreeHost(pinned));
    OK(cudaEventDestroy(event) || cudaStreamDestroy(stream));
    plan();
}

CYCLE(forget_event) {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
}

CYCLE(forget_stream) { OK(cudaStreamCreate(&(cudaStream_t){0})); }
CYCLE(forget_plan) { OK(make_plan(&(cufftHandle){0}, 1024)); }
CYCLE(forget_device) { OK(cudaMalloc(&(void *){0}, 1000)); }
CYCLE(forget_managed) { OK(cudaMallocManaged(&(void *){0}, 2000, cudaMemAttachGlobal)); }
CYCLE(forget_pinned) { OK(cudaMallocHost(&(void *){0}, 3000)); }
CYCLE(forget_pooled) { OK(cudaMallocAsync(&(void *){0}, 4000, NULL)); }

/* What a program sets up, and holds for good. */
static void *held[10000];
static int held_count;
CYCLE(hold_event) { OK(cudaEventCreate((cudaEvent_t *)&held[held_count++])); }
CYCLE(hold_stream) { OK(cudaStreamCreate((cudaStream_t *)&held[held_count++])); }

CYCLE(allocate_weights) {
    int layer = held_count++;
    OK(cudaMalloc(&held[layer], 1000 + layer * 7 % 13 * 100));
}

CYCLE(overwrite_plan) {
    cufftHandle handle;
    OK(cufftCreate(&handle));
    OK(make_plan(&handle, 1024));
    OK(cufftDestroy(handle));
}

CYCLE(plan_and_forget_event) {
    plan();
    forget_event();
}

CYCLE(allocate_and_reset) {
    forget_event();
    forget_device();
    forget_pooled();
    reset();
}

CYCLE(plan_too_large) { REQUIRE(make_plan(&(cufftHandle){0}, 1 << 30) == CUFFT_ALLOC_FAILED); }

/* The variables hold what looks like a new handle each time. */
CYCLE(fail) {
    static int calls;
    cufftHandle handle = ++calls;
    void *address = (char *)&calls + calls;
    REQUIRE(cudaMalloc(&address, 1ull << 40) != cudaSuccess);
    REQUIRE(make_plan(&handle, 0) == CUFFT_INVALID_SIZE);
    REQUIRE(make_plan(&handle, 1 << 30) == CUFFT_ALLOC_FAILED);
    REQUIRE(cudaEventDestroy(address) != cudaSuccess);
}

static cudaEvent_t open_events[1000];
static int open_count;
CYCLE(open_event) { OK(cudaEventCreate(&open_events[open_count++])); }
CYCLE(close_event) { OK(cudaEventDestroy(open_events[--open_count])); }

/* A step of a loop that needs one event of its own, and one from a pool. */
CYCLE(use_spare_event) {
    open_event();
    close_event();
}
CYCLE(grow_event_pool) {
    hold_event();
    use_spare_event();
}
CYCLE(open_event_and_work) {
    open_event();
    free_null();
}
