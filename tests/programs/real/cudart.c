/* Calls the real CUDA runtime, which without a GPU answers with errors, and prints its answers. */
#include <cuda_runtime.h>
#include <stdio.h>

int main(void) {
    for (int i = 0; i < 50; i++) {
        int devices = -1, status = cudaGetDeviceCount(&devices);
        printf("%d %d %d\n", status, devices, cudaFree(0));
    }
    return 0;
}
