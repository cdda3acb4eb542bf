// Usage: cuda_jobs quiet_tail|server|solver healthy|leak [THREADS]
#include "../../../tests/programs/gpu/cycle.h"

#include <cublas_v2.h>
#include <random>
#include <thread>
#include <vector>

static bool leaking;
static int thread_count = 1;

static void free_or_forget(void *memory) {
    if (!leaking)
        CHECK(cudaFree(memory));
}

// A few allocations, then many calls that have nothing to do with them.
CYCLE(quiet_tail) {
    char *values = scratch<char>();
    for (int step = 0; step < 30; step++) {
        void *memory;
        CHECK(cudaMalloc(&memory, MIB));
        free_or_forget(memory);
    }
    for (int step = 0; step < 1000; step++)
        CHECK(cudaMemset(values, 0, 4096));
    CHECK(cudaDeviceSynchronize());
}

// Requests of changing size, with a buffer kept for each size. One in 100 fails, and may lose its.
CYCLE(server) {
    std::mt19937 random(1);
    std::map<size_t, void *> buffers;
    for (int request = 1; request <= 5000; request++) {
        size_t size = 4096 * (1 + random() % 128);
        void *&buffer = buffers[size];
        if (!buffer)
            CHECK(cudaMalloc(&buffer, size));
        CHECK(cudaMemset(buffer, 0, size));
        CHECK(cudaDeviceSynchronize());
        if (request % 100 == 0) {
            free_or_forget(buffer);
            buffer = nullptr;
        }
    }
}

// Every 50th step takes a checkpoint.
static void solve() {
    constexpr int length = MIB / sizeof(float) / 2;
    const float rate = 0.5f;
    cudaStream_t stream;
    cublasHandle_t handle;
    float *state, residual;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cublasCreate(&handle));
    CHECK(cublasSetStream(handle, stream));
    CHECK(cudaMalloc(&state, MIB));
    CHECK(cudaMemsetAsync(state, 0, MIB, stream));
    for (int step = 1; step <= 1000; step++) {
        CHECK(cublasSaxpy(handle, length, &rate, state, 1, state + length, 1));
        CHECK(cublasSnrm2(handle, length, state + length, 1, &residual));
        if (step % 50 == 0) {
            void *checkpoint;
            CHECK(cudaMalloc(&checkpoint, MIB));
            CHECK(cudaMemcpyAsync(checkpoint, state, MIB, cudaMemcpyDeviceToDevice, stream));
            CHECK(cudaStreamSynchronize(stream));
            free_or_forget(checkpoint);
        }
    }
    CHECK(cudaFree(state));
    CHECK(cublasDestroy(handle));
    CHECK(cudaStreamDestroy(stream));
}

CYCLE(solver) {
    std::vector<std::thread> threads;
    for (int index = 0; index < thread_count; index++)
        threads.emplace_back(solve);
    for (std::thread &thread : threads)
        thread.join();
}

int main(int argc, char **argv) {
    if (argc < 3 || !cycles.count(argv[1])) {
        std::fprintf(stderr, "usage: %s JOB healthy|leak [THREADS]\n", argv[0]);
        return 2;
    }
    leaking = std::string(argv[2]) == "leak";
    if (argc > 3)
        thread_count = std::atoi(argv[3]);
    cycles[argv[1]]();
}
