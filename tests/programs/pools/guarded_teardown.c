/* Usage: guarded_teardown keep|drop. Chooses the device before each call, as wrappers do. */
#include <cuda_runtime.h>
#include <string.h>

enum { STEPS = 200 };

static void release(void *buffer) {
    cudaSetDevice(0);
    cudaFree(buffer);
    cudaSetDevice(1);
}

int main(int count, char **words) {
    void *buffers[STEPS];
    int keeps = count > 1 && !strcmp(words[1], "keep");
    for (int step = 0; step < STEPS; step++) {
        cudaSetDevice(0);
        cudaMalloc(&buffers[step], 4096);
        cudaDeviceSynchronize();
        if (!keeps)
            release(buffers[step]);
    }
    for (int step = 0; step < STEPS && keeps; step++)
        release(buffers[step]);
}
