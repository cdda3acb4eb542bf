/* Usage: devices BYTES BYTES. Forgets so much on device 0 and on device 1 in each of 100 steps. */
#include "require.h"
#include <cuda_runtime.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    for (int step = 0; step < 100; step++)
        for (int device = 0; device < 2; device++) {
            void *block;
            size_t kept = atol(argv[1 + device]);
            OK(cudaSetDevice(device));
            OK(cudaMalloc(&block, kept ? kept : 1000));
            if (!kept) OK(cudaFree(block));
        }
}
