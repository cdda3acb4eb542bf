/* A stand-in cuFFT. A plan takes 6,320 B and a work area on the device, until it is destroyed.
 *
 * Planning also loses LOST_BLOCKS blocks of LOST_SIZE bytes: on every call, or with LOST_ONCE on
 * the first only. */
#include "driver_client.h"
#include <cufft.h>
#include <stdlib.h>

#ifdef USE_OPERATOR_NEW
void *allocate(size_t size) __asm__("_Znwm");
void release(void *block) __asm__("_ZdlPv");
#else
#define allocate malloc
#define release free
#endif

#ifndef LOST_ONCE
#define LOST_ONCE 0
#endif

enum { MAX_PLANS = 4096, PLAN_SIZE = 6320, COMPLEX_SIZE = 8 };

struct plan {
    CUdeviceptr work_area;
};

static struct plan *plans[MAX_PLANS];

__attribute__((noinline)) static void choose_radices(void) {
    static int calls;
    if (__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED) > 0 && LOST_ONCE)
        return;
    for (volatile int i = 0; i < LOST_BLOCKS; i++) {
        volatile char *radices = allocate(LOST_SIZE);
        radices[0] = 2;
    }
}

cufftResult cufftGetVersion(int *version) {
    *version = VERSION;
    return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle *handle) {
    if (enter_driver() != CUDA_SUCCESS)
        return CUFFT_SETUP_FAILED;
    struct plan *plan = allocate(PLAN_SIZE);
    plan->work_area = 0;
    for (int slot = 1; slot < MAX_PLANS; slot++) {
        if (__sync_bool_compare_and_swap(&plans[slot], NULL, plan)) {
            *handle = slot;
            return CUFFT_SUCCESS;
        }
    }
    release(plan);
    return CUFFT_ALLOC_FAILED;
}

cufftResult cufftDestroy(cufftHandle handle) {
    if (handle < 0 || handle >= MAX_PLANS)
        return CUFFT_INVALID_PLAN;
    struct plan *plan = __atomic_exchange_n(&plans[handle], NULL, __ATOMIC_SEQ_CST);
    if (!plan)
        return CUFFT_INVALID_PLAN;
    if (plan->work_area)
        driver.cuMemFree(plan->work_area);
    release(plan);
    return CUFFT_SUCCESS;
}

cufftResult cufftPlanMany(cufftHandle *handle, int rank, int *n, int *inembed, int istride,
                          int idist, int *onembed, int ostride, int odist, cufftType type,
                          int batch) {
    if (rank != 1 || n[0] < 1 || batch < 1 || type != CUFFT_C2C)
        return CUFFT_INVALID_SIZE;
    cufftResult result = cufftCreate(handle);
    if (result != CUFFT_SUCCESS)
        return result;
    choose_radices();
    if (driver.cuMemAlloc(&plans[*handle]->work_area, (size_t)n[0] * batch * COMPLEX_SIZE)) {
        cufftDestroy(*handle);
        return CUFFT_ALLOC_FAILED;
    }
    return CUFFT_SUCCESS;
}
