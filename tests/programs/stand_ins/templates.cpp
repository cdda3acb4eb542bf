// Forgets device memory through a template, as cuda_runtime.h has one for every allocation.
#include "require.h"
extern "C" {
#include <cuda_runtime.h>
}

template <typename T> int cudaMalloc(T **address, size_t size);

int main() {
    for (int i = 0; i < 100; i++) {
        float *numbers;
        OK(cudaMalloc(&numbers, 1000));
    }
}

#line 900 "/opt/toolkit/include/cuda_runtime.h"
template <typename T> int cudaMalloc(T **address, size_t size) {
    return ::cudaMalloc((void **)(void *)address, size);
}
