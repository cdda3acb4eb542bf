/* A stand-in rocFFT. A plan holds its twiddle factors on the device; planning loses 96 B. */
#include <hip_subset.h>
#include <stdlib.h>

struct rocfft_plan_t {
    void *twiddles;
};

int rocfft_plan_create(rocfft_plan *plan, int placement, int transform_type, int precision,
                       size_t dimensions, const size_t *lengths, size_t transforms,
                       const void *description) {
    *(volatile char *)malloc(96) = 0;
    *plan = malloc(sizeof **plan);
    return hipMalloc(&(*plan)->twiddles, lengths[0] * 8);
}

int rocfft_plan_destroy(rocfft_plan plan) {
    int result = hipFree(plan->twiddles);
    free(plan);
    return result;
}
