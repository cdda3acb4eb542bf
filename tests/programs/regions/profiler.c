/* A stand-in for a profiler that NVTX loads, or that is linked in. */
#include <stdio.h>

int InitializeInjectionNvtx2(void *export_table) {
    puts("the profiler has its seat");
    return export_table != NULL;
}

int (*InitializeInjectionNvtx2_fnptr)(void *) = InitializeInjectionNvtx2;
