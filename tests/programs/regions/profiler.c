/* A stand-in for a profiler that NVTX loads. */
#include <stdio.h>

int InitializeInjectionNvtx2(void *export_table) {
    puts("the profiler has its seat");
    return export_table != NULL;
}
