/* Makes and releases one of the objects of lossy_objects.c. */
#include "objects.h"
#include "cycles.h"

CYCLE(cycle) {
    void *object;
#ifdef IN_cublasCreate
    OK(cublasCreate_v2(&object) || cublasDestroy_v2(object));
#else
    OK(cudaMalloc3DArray(&object, &(struct format){.x = 32}, (struct extent){32, 16, 8}, 1));
    OK(cudaFreeArray(object));
#endif
}
