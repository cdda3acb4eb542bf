// Keeps a twelfth of the device on each step, until no more fits.
#include <cuda_runtime.h>

int main() {
    size_t unused, total;
    cudaMemGetInfo(&unused, &total);
    for (void *buffer; cudaMalloc(&buffer, total / 12) == cudaSuccess;) // filling
        cudaMemset(buffer, 0, 1024);
    return 1;
}
