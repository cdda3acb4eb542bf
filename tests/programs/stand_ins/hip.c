/* Cycles on the stand-in HIP, hipFFT and rocFFT. */
#include "cycles.h"
#include <hip_subset.h>

CYCLE(everything) {
    hipEvent_t event;
    void *memory;
    OK(hipEventCreate(&event) || hipMalloc(&memory, 1000));
    OK(hipEventDestroy(event) || hipFree(memory));
}

CYCLE(forget_memory) { OK(hipMalloc(&(void *){0}, 1000)); }

CYCLE(forget_event_by_address) {
    __typeof__(hipEventCreate) *create;
    OK(hipGetProcAddress("hipEventCreate", (void **)&create, 600, 0, NULL));
    OK(create(&(hipEvent_t){0}));
}

CYCLE(hipfft_plan) {
    hipfftHandle plan;
    OK(hipfftPlan1d(&plan, 64, HIPFFT_C2C, 1));
    OK(hipfftDestroy(plan));
}

CYCLE(forget_hipfft_plan) { OK(hipfftPlan1d(&(hipfftHandle){0}, 64, HIPFFT_C2C, 1)); }

CYCLE(rocfft) {
    rocfft_plan plan;
    OK(rocfft_plan_create(&plan, 0, 0, 0, 1, (size_t[]){64}, 1, NULL));
    OK(rocfft_plan_destroy(plan));
}
