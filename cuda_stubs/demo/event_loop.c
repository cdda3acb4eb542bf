/* A program with a bug: it never destroys its events. */
#include <cuda_runtime.h>

__attribute__((noinline)) static cudaError_t time_frame(void) {
    cudaEvent_t start;
    cudaError_t error = cudaEventCreate(&start);
    return error ? error : cudaDeviceSynchronize();
}

int main(void) {
    if (cudaFree(0) != cudaSuccess)
        return 1;
    for (int frame = 0; frame < 200; frame++)
        if (time_frame() != cudaSuccess)
            return 1;
    return 0;
}
