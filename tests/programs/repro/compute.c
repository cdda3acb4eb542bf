/* Correct cycles on the stand-ins of lossy_compute.c. */
#include "compute.h"
#include "cycles.h"

static void *stream, *memory, *blas, *generator;
static const char kernel;

CYCLE(start) {
    OK(cudaStreamCreate(&stream) || cudaMalloc(&memory, 4096));
    OK(cublasCreate_v2(&blas) || curandCreateGenerator(&generator, 100));
}

CYCLE(launch) {
    OK(cudaLaunchKernel(&kernel, (dim3){4, 3, 2}, (dim3){32, 1, 1}, &memory, 0, stream));
}

CYCLE(chevrons) {
    OK(__cudaLaunchKernel(&kernel, (dim3){4, 3, 2}, (dim3){32, 1, 1}, &memory, 0, stream));
}

CYCLE(multiply) {
    double alpha = 1.5, beta = 0;
    char *result = (char *)memory + 512;
    OK(cublasDgemm_v2(blas, 0, 1, 4, 4, 4, &alpha, memory, 4, memory, 4, &beta, result, 4));
}

CYCLE(multiply_any_type) {
    float one = 1;
    OK(cublasGemmEx(blas, 0, 0, 4, 4, 4, &one, memory, 0, 4, memory, 0, 4, &one, memory, 0, 4, 68, -1));
}

CYCLE(describe) {
    void *product, *bias = (char *)memory + 512;
    OK(cublasLtMatmulDescCreate(&product, 68, 0));
    OK(cublasLtMatmulDescSetAttribute(product, 8, &bias, sizeof bias));
    OK(cublasLtMatmulDescDestroy(product));
}

CYCLE(draw) { OK(curandGenerateNormal(generator, memory, 16, -0.1f, 2)); }

CYCLE(update) {
    void *graph, *executable, *culprit;
    char log[64];
    int result;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphInstantiate(&executable, graph, &culprit, log, sizeof log));
    OK(cudaGraphExecUpdate(executable, graph, &culprit, &result));
    OK(cudaGraphExecDestroy(executable) || cudaGraphDestroy(graph));
}
