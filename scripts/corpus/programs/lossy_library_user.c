/* Calls lossy_library.c, and OpenCL beside it. */
#include "real/opencl_setup.h"

int clfftBakePlan(int loses_scratch);

CYCLE(plan) { OK(clfftBakePlan(0)); }
CYCLE(lossy_plan) { OK(clfftBakePlan(1)); }
CYCLE(finish) { OK(clFinish(work.queue)); }
