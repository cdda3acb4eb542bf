/* Each thread's current context in the stand-in driver. */
#include "driver.h"

static __thread CUcontext current __attribute__((tls_model("initial-exec")));

CUcontext current_context(void) { return current; }
void set_current_context(CUcontext context) { current = context; }

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) { return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }
