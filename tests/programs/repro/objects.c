/* Makes and releases one of the objects of lossy_objects.c. */
#include "objects.h"
#include "cycles.h"

CYCLE(object) {
    void *made;
#ifdef IN_cublasCreate
    OK(cublasCreate_v2(&made) || cublasDestroy_v2(made));
#else
    OK(cudaMalloc3DArray(&made, &(struct format){.x = 32}, (struct extent){32, 16, 8}, 1));
    OK(cudaFreeArray(made));
#endif
}
