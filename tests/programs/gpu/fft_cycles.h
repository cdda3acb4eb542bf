// cuFFT's cycles and probes.
#pragma once
#include "cycle.h"

#ifdef WITH_CUFFT
#include <cufft.h>

static cufftResult make_plan(cufftHandle *plan, int points, int batch = 8) {
    return cufftPlanMany(plan, 1, &points, nullptr, 1, points, nullptr, 1, points, CUFFT_C2C,
                         batch);
}

static cufftHandle transform(int points) {
    cufftComplex *data = scratch<cufftComplex>();
    cufftHandle plan;
    CHECK(make_plan(&plan, points));
    CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    CHECK(cudaDeviceSynchronize());
    return plan;
}

CYCLE(plan_1024) { CHECK(cufftDestroy(transform(1024))); }
CYCLE(plan_10007) { CHECK(cufftDestroy(transform(10007))); }
CYCLE(forget_plan) { transform(10007); }

CYCLE(overwrite_plan) {
    cufftHandle plan;
    CHECK(cufftCreate(&plan));
    CHECK(make_plan(&plan, 1024));
    CHECK(cufftDestroy(plan));
}

CYCLE(probe_plan_values) {
    cufftHandle first, second, third;
    CHECK(cufftCreate(&first));
    CHECK(cufftCreate(&second));
    CHECK(cufftDestroy(first));
    CHECK(cufftCreate(&third));
    std::printf("handles %d and %d; after destroying the first, %d\n", first, second, third);
}

CYCLE(probe_failed_plan) {
    cufftHandle invalid = -7, huge = -7;
    int status = make_plan(&invalid, 0);
    std::printf("size 0: status %d, handle %d, destroy gives %d; ", status, invalid,
                static_cast<int>(cufftDestroy(invalid)));
    // The work area would take terabytes, so this fails late and allocates nothing.
    status = make_plan(&huge, 1000003, 200000);
    std::printf("too large: status %d, handle %d, destroy gives %d\n", status, huge,
                static_cast<int>(cufftDestroy(huge)));
}

CYCLE(probe_plan_after_reset) {
    cufftHandle plan = transform(10007);
    CHECK(cudaDeviceReset());
    std::printf("cufftDestroy after a reset gives %d\n", static_cast<int>(cufftDestroy(plan)));
}
#endif
