// Launches a kernel, as nvcc compiles that, for `gputrack repro` to write again.
#include "require.h"

__global__ void confidential(float *values, float factor) { values[threadIdx.x] *= factor; }

int main() {
    float *values;
    cudaStream_t stream;
    OK(cudaMalloc(&values, 4096));
    OK(cudaStreamCreate(&stream));
    for (int step = 0; step < 60; step++) {
        confidential<<<dim3(4, 3, 2), 32, 0, stream>>>(values, 0.5f);
        OK(cudaStreamSynchronize(stream));
    }
}
