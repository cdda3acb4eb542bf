// Usage: cycles NAME COUNT [reset]
//
// Repeats one cycle of GPU calls. The CUDA runtime's cycles are here; -DWITH_<LIBRARY> adds another
// library's. A probe is a cycle that prints how the vendor's library behaved.
#include "cycle.h"

#include "duty_cycles.h"
#include "fft_cycles.h"
#include "library_cycles.h"
#include "media_cycles.h"
#include "video_cycles.h"

__global__ void increment(int *value) { ++*value; }

CYCLE(free_null) { CHECK(cudaFree(0)); }

CYCLE(forget_event) {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
}

CYCLE(forget_malloc) {
    void *memory;
    CHECK(cudaMalloc(&memory, MIB));
}

// This one goes through a template in cuda_runtime.h.
CYCLE(forget_floats) {
    float *memory;
    CHECK(cudaMalloc(&memory, MIB));
}

CYCLE(forget_pinned) {
    void *memory;
    CHECK(cudaMallocHost(&memory, 65536));
}

CYCLE(forget_managed) {
    void *memory;
    CHECK(cudaMallocManaged(&memory, 4096));
}

CYCLE(forget_async) {
    void *memory;
    CHECK(cudaMallocAsync(&memory, MIB, 0));
    CHECK(cudaStreamSynchronize(0));
}

CYCLE(stream) {
    cudaStream_t queue;
    CHECK(cudaStreamCreate(&queue));
    increment<<<1, 1, 0, queue>>>(scratch<int>());
    CHECK(cudaStreamSynchronize(queue));
    CHECK(cudaStreamDestroy(queue));
}

CYCLE(graph) {
    int *value = scratch<int>();
    launch_captured([&](cudaStream_t queue) { increment<<<1, 1, 0, queue>>>(value); });
}

CYCLE(device_memory) {
    void *memory;
    CHECK(cudaMalloc(&memory, MIB));
    CHECK(cudaMemset(memory, 0, MIB));
    CHECK(cudaFree(memory));
}

CYCLE(pinned_memory) {
    void *memory;
    CHECK(cudaMallocHost(&memory, MIB));
    CHECK(cudaMemcpy(scratch<char>(), memory, MIB, cudaMemcpyHostToDevice));
    CHECK(cudaFreeHost(memory));
}

CYCLE(device_reset) {
    forget_malloc();
    CHECK(cudaDeviceReset());
}

CYCLE(probe_pool_caches) {
    cudaMemPool_t pool;
    void *memory;
    unsigned long long freed = 0, synchronised = 0;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMallocAsync(&memory, MIB, 0));
    CHECK(cudaFreeAsync(memory, 0));
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &freed));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &synchronised));
    std::printf("the pool holds %llu B after the free, %llu B after synchronising\n", freed,
                synchronised);
}

CYCLE(probe_graph_destroy_frees) {
    void *memory;
    unsigned long long used = 0;
    launch_captured([&](cudaStream_t queue) { CHECK(cudaMallocAsync(&memory, MIB, queue)); });
    CHECK(cudaDeviceGraphMemTrim(0));
    CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
    std::printf("%llu B in use after the graph is destroyed; cudaFree then gives %d\n", used,
                static_cast<int>(cudaFree(memory)));
}

CYCLE(probe_async_after_reset) {
    void *memory;
    CHECK(cudaMallocAsync(&memory, MIB, 0));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaDeviceReset());
    std::printf("cudaFree after a reset gives %d\n", static_cast<int>(cudaFree(memory)));
}

int main(int argc, char **argv) {
    if (argc < 3 || !cycles.count(argv[1])) {
        std::fprintf(stderr, "usage: %s NAME COUNT [reset]\n", argv[0]);
        return 2;
    }
    void (*cycle)() = cycles[argv[1]];
    for (int count = std::atoi(argv[2]); count > 0; count--)
        cycle();
    // compute-sanitizer looks for leaks when the context goes.
    if (argc > 3)
        CHECK(cudaDeviceReset());
}
