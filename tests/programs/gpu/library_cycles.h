// Create, use and destroy, for the driver and the libraries other than cuFFT.
#pragma once
#include "cycle.h"

#ifdef WITH_CUDA
#include <cuda.h>

CYCLE(module) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                              ".visible .entry nothing() { ret; }\n";
    CUmodule code;
    CUfunction kernel;
    CHECK(cudaFree(0));
    CHECK(cuModuleLoadData(&code, ptx));
    CHECK(cuModuleGetFunction(&kernel, code, "nothing"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(code));
}

CYCLE(context) {
    CUcontext created;
    CUdeviceptr memory;
    CHECK(cuInit(0));
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&created, nullptr, 0, 0));
#else
    CHECK(cuCtxCreate(&created, 0, 0));
#endif
    CHECK(cuMemAlloc(&memory, MIB));
    CHECK(cuCtxDestroy(created));
}
#endif

#ifdef WITH_CUBLAS
#include <cublas_v2.h>

CYCLE(cublas) {
    const float one = 1;
    float *a = scratch<float>(), *b = a + 4096, *c = b + 4096;
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, &one, a, 64, b, 64, &one, c,
                      64));
    CHECK(cudaDeviceSynchronize());
    CHECK(cublasDestroy(handle));
}

CYCLE(probe_cublas_after_reset) {
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    CHECK(cudaDeviceReset());
    std::printf("cublasDestroy after a reset gives %d\n", static_cast<int>(cublasDestroy(handle)));
}
#endif

#ifdef WITH_CUSOLVER
#include <cusolverDn.h>

CYCLE(cusolver) {
    float *matrix = scratch<float>(), *work = matrix + 4096;
    cusolverDnHandle_t handle;
    CHECK(cusolverDnCreate(&handle));
    CHECK(cusolverDnSgetrf(handle, 16, 16, matrix, 16, work, nullptr, scratch<int>()));
    CHECK(cudaDeviceSynchronize());
    CHECK(cusolverDnDestroy(handle));
}
#endif

#ifdef WITH_CUSPARSE
#include <cusparse.h>

CYCLE(cusparse) {
    int *rows = scratch<int>();
    cusparseHandle_t handle;
    cusparseDnVecDescr_t vector;
    CHECK(cusparseCreate(&handle));
    CHECK(cusparseCreateDnVec(&vector, 16, scratch<float>(), CUDA_R_32F));
    CHECK(cusparseXcoo2csr(handle, rows, 16, 16, rows + 64, CUSPARSE_INDEX_BASE_ZERO));
    CHECK(cudaDeviceSynchronize());
    CHECK(cusparseDestroyDnVec(vector));
    CHECK(cusparseDestroy(handle));
}
#endif

#ifdef WITH_CURAND
#include <curand.h>

CYCLE(curand) {
    curandGenerator_t generator;
    CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
    CHECK(curandGenerateUniform(generator, scratch<float>(), 1024));
    CHECK(cudaDeviceSynchronize());
    CHECK(curandDestroyGenerator(generator));
}
#endif

#ifdef WITH_NCCL
#include <nccl.h>

CYCLE(probe_nccl_in_progress) {
    ncclUniqueId id;
    ncclComm_t communicator = nullptr;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    CHECK(ncclGetUniqueId(&id));
    ncclResult_t first = ncclCommInitRankConfig(&communicator, 1, id, 0, &config), state = first;
    bool written = communicator != nullptr;
    while (state == ncclInProgress)
        CHECK(ncclCommGetAsyncError(communicator, &state));
    std::printf("non-blocking init gives %d (in progress is %d), handle written: %d, ends as %d\n",
                first, ncclInProgress, written, state);
    CHECK(ncclCommAbort(communicator));
}
#endif
