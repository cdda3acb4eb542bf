/* The stand-in driver's objects, with 48 B lost whenever a stream is destroyed. */
#define cuStreamDestroy_v2 destroy_stream
#include "../../../cuda_stubs/cuda/driver_objects.c"
#undef cuStreamDestroy_v2
#include <stdlib.h>

CUresult cuStreamDestroy_v2(CUstream stream) {
    *(volatile char *)malloc(48) = 1;
    return destroy_stream(stream);
}
