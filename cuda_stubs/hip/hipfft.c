/* A stand-in hipFFT: a thin layer over rocFFT, whose handles are pointers. */
#include <hip_subset.h>
#include <stdlib.h>

struct hipfftHandle_t {
    rocfft_plan forward;
};

int hipfftPlan1d(hipfftHandle *plan, int length, int type, int batch) {
    size_t lengths[] = {length};
    *plan = malloc(sizeof **plan);
    return rocfft_plan_create(&(*plan)->forward, 0, 0, 0, 1, lengths, batch, NULL);
}

int hipfftDestroy(hipfftHandle plan) {
    int result = rocfft_plan_destroy(plan->forward);
    free(plan);
    return result;
}
