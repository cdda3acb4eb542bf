/* One rank of four, which like a framework reduces part of a pooled block of device memory. */
#include "cycles.h"
#include "nccl.h"
#include <cuda_runtime.h>

enum { FLOAT32 = 7, SUM = 0 };
static void *pool, *comm;
static cudaStream_t stream;

CYCLE(start) {
    ncclUniqueId id;
    OK(cudaMalloc(&pool, 2 << 20));
    OK(cudaStreamCreate(&stream));
    OK(ncclGetUniqueId(&id));
    OK(ncclCommInitRankConfig(&comm, 4, id, 3, &(int){0}));
}

static void reduce(char *tensor) {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(ncclAllReduce(tensor, tensor, 1024, FLOAT32, SUM, comm, stream));
    OK(cudaDeviceSynchronize());
    OK(cudaEventDestroy(event));
}

CYCLE(pooled) { reduce((char *)pool + 512); }
CYCLE(from_nowhere) { reduce((char *)&pool); }
