/* Stand-ins for what compute.h declares. Each refuses other arguments than compute.c's, and its
 * work loses 48 B. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "compute.h"
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static int work(int is_right) {
    *(volatile char *)malloc(48) = 1;
    return !is_right;
}

#define OBJECT(make, release, ...)                                                                 \
    int make(void **object, ##__VA_ARGS__) { return !(*object = malloc(4096)); }                   \
    int release(void *object) { return free(object), 0; }

#if defined(CUDART)
OBJECT(cudaStreamCreate, cudaStreamDestroy)
OBJECT(cudaMalloc, cudaFree, size_t size)
OBJECT(cudaGraphCreate, cudaGraphDestroy, unsigned flags)
OBJECT(cudaLibraryLoadData, cudaLibraryUnload, const char *image)

int cudaLibraryGetKernel(void **kernel, void *library, const char *name) {
    return !(*kernel = library);
}

int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                     void *stream) {
    return work(kernel && grid.z == 2 && block.x == 32 && stream);
}

int __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                       void *stream) {
    return work(kernel && grid.z == 2 && block.x == 32 && stream);
}

int cudaGraphInstantiate(void **executable, void *graph, void **culprit, char *log, size_t length) {
    if (culprit)
        *culprit = NULL;
    if (log)
        memset(log, 0, length);
    return !(*executable = malloc(8));
}

int cudaGraphExecUpdate(void *executable, void *graph, void **culprit, int *result) {
    *culprit = NULL, *result = 0;
    return work(executable && graph);
}

int cudaGraphExecDestroy(void *executable) { return free(executable), 0; }
#elif defined(CUBLAS)
OBJECT(cublasCreate_v2, cublasDestroy_v2)

int cublasDgemm_v2(void *blas, int transa, int transb, int m, int n, int k, const double *alpha,
                   const void *a, int lda, const void *b, int ldb, const double *beta, void *c,
                   int ldc) {
    return work(transb == 1 && *alpha == 1.5 && *beta == 0 && c == (char *)a + 512 && ldc == 4);
}

int cublasGemmEx(void *blas, int transa, int transb, int m, int n, int k, const void *alpha,
                 const void *a, int a_type, int lda, const void *b, int b_type, int ldb,
                 const void *beta, void *c, int c_type, int ldc, int compute, int algorithm) {
    return work(*(const float *)alpha > 0 && algorithm == -1);
}
#elif defined(CUBLASLT)
OBJECT(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, int compute, int scale)

int cublasLtMatmulDescSetAttribute(void *product, int attribute, const void *value, size_t size) {
    return work(**(char *const *)value = 1);
}
#else
OBJECT(curandCreateGenerator, curandDestroyGenerator, int type)

int curandGenerateNormal(void *generator, void *numbers, size_t count, float mean, float deviation) {
    return work(count == 16 && mean == -0.1f && deviation == 2);
}
#endif
