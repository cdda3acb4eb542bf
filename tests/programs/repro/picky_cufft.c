/* A stand-in cuFFT whose cufftPlanMany loses 320 B, but only when LOSES is true. */
#include <cufft.h>
#include <stdlib.h>

static __thread int plans_on_thread;
static int plans;

cufftResult cufftPlanMany(cufftHandle *plan, int rank, int *n, int *inembed, int istride, int idist,
                          int *onembed, int ostride, int odist, cufftType type, int batch) {
    (void)inembed, (void)istride, (void)idist, (void)onembed, (void)ostride, (void)odist;
    if (rank != 1 || n[0] < 1 || type != CUFFT_C2C || batch < 1)
        return CUFFT_INVALID_SIZE;
    *plan = ++plans;
    plans_on_thread++;
    if (LOSES)
        *(volatile char *)malloc(320) = 1;
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) { return plan > 0 ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN; }
