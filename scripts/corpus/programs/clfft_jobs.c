/* Adds the healthy way to use clFFT: one plan for many transforms. */
#include "real/clfft.c"

CYCLE(transform) {
    static clfftPlanHandle handle;
    if (!handle) {
        OK(clfftCreateDefaultPlan(&handle, work.context, CLFFT_1D, (size_t[]){64}));
        OK(clfftBakePlan(handle, 1, &work.queue, NULL, NULL));
    }
    OK(clfftEnqueueTransform(handle, CLFFT_FORWARD, 1, &work.queue, 0, NULL, NULL, &work.buffer,
                             NULL, NULL));
    OK(clFinish(work.queue));
}
