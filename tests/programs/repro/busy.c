/* Makes a cuFFT plan in each cycle, among 28 CUDA calls that have nothing to do with it. */
#include "cycles.h"
#include <cuda_runtime.h>
#include <cufft.h>
#include <pthread.h>

static void unrelated(void) {
    for (int i = 0; i < 2; i++) {
        cudaEvent_t event;
        cudaStream_t stream;
        void *memory;
        OK(cudaStreamCreate(&stream));
        OK(cudaEventCreate(&event));
        OK(cudaMalloc(&memory, 1 + rand() % 4096));
        OK(cudaDeviceSynchronize());
        OK(cudaFree(memory));
        OK(cudaEventDestroy(event));
        OK(cudaStreamDestroy(stream));
    }
}

/* The lengths are 960 to 1,059, in no order. */
static void *work(void *unused) {
    cufftHandle plan;
    int length = 960 + rand() % 100;
    unrelated();
    OK(cufftPlanMany(&plan, 1, &length, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 8));
    unrelated();
    OK(cufftDestroy(plan));
    return unused;
}

CYCLE(start) { OK(cudaFree(0)); }
CYCLE(here) { work(NULL); }

CYCLE(on_new_thread) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, work, NULL));
    OK(pthread_join(thread, NULL));
}
