/* Bakes and destroys plans with the real clFFT. */
#include "opencl_setup.h"
#include <clFFT.h>

CYCLE(set_up) { OK(clfftSetup(NULL)); }

CYCLE(plan) {
    clfftPlanHandle handle;
    OK(clfftCreateDefaultPlan(&handle, work.context, CLFFT_1D, (size_t[]){64}));
    OK(clfftBakePlan(handle, 1, &work.queue, NULL, NULL));
    OK(clfftDestroyPlan(&handle));
}

CYCLE(tear_down) { OK(clfftTeardown()); }
