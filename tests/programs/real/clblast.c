/* Scales a vector with the real CLBlast. */
#include "opencl_setup.h"
#include <clblast_c.h>

static cl_event scale_vector(void) {
    cl_event event;
    OK(CLBlastSscal(64, 2, work.buffer, 0, 1, &work.queue, &event));
    OK(clFinish(work.queue));
    return event;
}

CYCLE(scale) { OK(clReleaseEvent(scale_vector())); }
CYCLE(forget_event) { scale_vector(); }
