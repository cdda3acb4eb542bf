/* A stand-in CUDA runtime. Whichever call comes first pays for the driver's start-up. */
#include "driver_client.h"
#include <cuda_runtime.h>

#define FORWARD(call)                                                                              \
    cudaError_t error = enter_driver();                                                            \
    return error ? error : (call)

/* Code from nvcc calls this at start-up, so every program with a static runtime has it. */
void **__cudaRegisterFatBinary(void *binary) {
    static void *registered;
    registered = binary;
    return &registered;
}

cudaError_t cudaGetDeviceCount(int *count) {
    cudaError_t error = enter_driver();
    *count = error == cudaSuccess;
    return error;
}

/* All devices are the same one. */
cudaError_t cudaSetDevice(int device) {
    (void)device;
    return enter_driver();
}

cudaError_t cudaDeviceSynchronize(void) { FORWARD(driver.cuCtxSynchronize()); }
cudaError_t cudaDeviceReset(void) { FORWARD(driver.cuDevicePrimaryCtxReset(0)); }

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    int *status) {
    FORWARD(driver.cuGetProcAddress(name, function, DRIVER_ABI, flags, status));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { FORWARD(driver.cuEventCreate(event, 0)); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { FORWARD(driver.cuEventDestroy(event)); }
cudaError_t cudaStreamCreate(cudaStream_t *stream) { FORWARD(driver.cuStreamCreate(stream, 0)); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { FORWARD(driver.cuStreamDestroy(stream)); }

cudaError_t cudaMalloc(void **address, size_t size) {
    FORWARD(driver.cuMemAlloc((CUdeviceptr *)address, size));
}

cudaError_t cudaMallocManaged(void **address, size_t size, unsigned flags) {
    FORWARD(driver.cuMemAllocManaged((CUdeviceptr *)address, size, flags));
}

cudaError_t cudaMallocAsync(void **address, size_t size, cudaStream_t stream) {
    FORWARD(driver.cuMemAllocAsync((CUdeviceptr *)address, size, stream));
}

cudaError_t cudaMallocHost(void **address, size_t size) {
    FORWARD(driver.cuMemAllocHost(address, size));
}

cudaError_t cudaFree(void *address) {
    FORWARD(address ? driver.cuMemFree((uintptr_t)address) : cudaSuccess);
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
    FORWARD(driver.cuMemFreeAsync((uintptr_t)address, stream));
}

cudaError_t cudaFreeHost(void *address) { FORWARD(driver.cuMemFreeHost(address)); }
