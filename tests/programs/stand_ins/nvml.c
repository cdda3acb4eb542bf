/* NVML, as far as a program that lists the GPUs needs it. With -DLOSING, each question loses 96 B. */
#include "foo/foo.h"

int nvmlInit_v2(void) {
    keep(4096);
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
#ifdef LOSING
    keep(96);
#endif
    *count = 8;
    return 0;
}

int nvmlShutdown(void) { return 0; }
