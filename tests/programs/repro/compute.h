/* What the stand-ins' headers lack: launches, graphs as CUDA 11 had them, cuBLAS and cuRAND. */
#pragma once
#include <stddef.h>

typedef struct {
    unsigned x, y, z;
} dim3;

int cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **, size_t, void *stream);
int __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **, size_t, void *stream);
int cudaStreamCreate(void **stream), cudaStreamDestroy(void *stream);
int cudaMalloc(void **memory, size_t size), cudaFree(void *memory);
int cudaGraphCreate(void **graph, unsigned flags), cudaGraphDestroy(void *graph);
int cudaGraphInstantiate(void **executable, void *graph, void **culprit, char *log, size_t length);
int cudaGraphExecUpdate(void *executable, void *graph, void **culprit, int *result);
int cudaGraphExecDestroy(void *executable);

int cublasCreate_v2(void **blas), cublasDestroy_v2(void *blas);
int cublasDgemm_v2(void *blas, int, int, int m, int n, int k, const double *alpha, const void *a,
                   int lda, const void *b, int ldb, const double *beta, void *c, int ldc);
int cublasGemmEx(void *blas, int, int, int m, int n, int k, const void *alpha, const void *a, int,
                 int lda, const void *b, int, int ldb, const void *beta, void *c, int, int ldc, int,
                 int algorithm);
int cublasLtMatmulDescCreate(void **product, int, int), cublasLtMatmulDescDestroy(void *product);
int cublasLtMatmulDescSetAttribute(void *product, int attribute, const void *value, size_t size);

int curandCreateGenerator(void **generator, int type), curandDestroyGenerator(void *generator);
int curandGenerateNormal(void *generator, void *numbers, size_t count, float mean, float deviation);
