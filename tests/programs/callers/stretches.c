/* Two callers lose device memory at different rates. The second begins once the first has made 200
   of its 400 calls. */
#include "require.h"
#include <cuda_runtime.h>

int main(void) {
    void *block;
    for (int turn = 0; turn < 400; turn++) {
        OK(cudaMalloc(&block, 1024));
        if (turn >= 200)
            OK(cudaMalloc(&block, 8192));
        else
            OK(cudaMalloc(&block, 512) || cudaFree(block));
        OK(cudaDeviceSynchronize());
    }
}
