// Duties other than destroying a handle. Each cycle that forgets one has a twin that meets it.
#pragma once
#include "cycle.h"

constexpr size_t GRAPH_BYTES = 8 * MIB;

static cudaStream_t capture_stream() {
    static cudaStream_t queue;
    if (!queue)
        CHECK(cudaStreamCreate(&queue));
    return queue;
}

// Launches a graph once, and destroys it.
static void launch_once(cudaGraph_t graph) {
    cudaGraphExec_t runnable;
    CHECK(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    CHECK(cudaGraphLaunch(runnable, capture_stream()));
    CHECK(cudaStreamSynchronize(capture_stream()));
    CHECK(cudaGraphExecDestroy(runnable));
    CHECK(cudaGraphDestroy(graph));
}

// The same for a graph of what `record` enqueues.
template <typename Record> static void launch_captured(Record record) {
    cudaGraph_t captured;
    CHECK(cudaStreamBeginCapture(capture_stream(), cudaStreamCaptureModeGlobal));
    record(capture_stream());
    CHECK(cudaStreamEndCapture(capture_stream(), &captured));
    launch_once(captured);
}

static void *allocate_in_graph() {
    void *memory;
    launch_captured([&](cudaStream_t queue) { CHECK(cudaMallocAsync(&memory, GRAPH_BYTES, queue)); });
    return memory;
}

CYCLE(forget_graph_memory) { allocate_in_graph(); }
CYCLE(graph_memory_freed_after) { CHECK(cudaFree(allocate_in_graph())); }

CYCLE(graph_memory_freed_inside) {
    launch_captured([](cudaStream_t queue) {
        void *memory;
        CHECK(cudaMallocAsync(&memory, GRAPH_BYTES, queue));
        CHECK(cudaFreeAsync(memory, queue));
    });
}

CYCLE(graph_memory_freed_by_another) {
    void *memory = allocate_in_graph();
    launch_captured([&](cudaStream_t queue) { CHECK(cudaFreeAsync(memory, queue)); });
}

CYCLE(forget_forked_graph_memory) {
    static cudaStream_t side;
    static cudaEvent_t event;
    if (!side) {
        CHECK(cudaStreamCreate(&side));
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    }
    launch_captured([](cudaStream_t queue) {
        void *memory;
        CHECK(cudaEventRecord(event, queue));
        CHECK(cudaStreamWaitEvent(side, event));
        CHECK(cudaMallocAsync(&memory, GRAPH_BYTES, side));
        CHECK(cudaEventRecord(event, side));
        CHECK(cudaStreamWaitEvent(queue, event));
    });
}

CYCLE(forget_allocation_node) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaMemAllocNodeParams wanted = {};
    wanted.poolProps.allocType = cudaMemAllocationTypePinned;
    wanted.poolProps.location.type = cudaMemLocationTypeDevice;
    wanted.bytesize = GRAPH_BYTES;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &wanted));
    launch_once(graph);
}

CYCLE(forget_nodes) {
    static cudaGraph_t graph;
    cudaGraphNode_t node;
    if (!graph)
        CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
}

CYCLE(nodes) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&graph, 0));
    for (int count = 0; count < 3; count++)
        CHECK(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
    launch_once(graph);
}

#ifdef WITH_CUDA
#include <cuda.h>
#include <unistd.h>

static int export_memory() {
    CUmemAllocationProp wanted = {};
    wanted.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    wanted.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemGenericAllocationHandle memory;
    int descriptor;
    CHECK(cudaFree(0));
    CHECK(cuMemCreate(&memory, 2 * MIB, &wanted, 0));
    CHECK(cuMemExportToShareableHandle(&descriptor, memory, wanted.requestedHandleTypes, 0));
    CHECK(cuMemRelease(memory));
    return descriptor;
}

CYCLE(forget_export) { export_memory(); }
CYCLE(export_closed) { CHECK(close(export_memory())); }
#endif

#ifdef WITH_NCCL
#include <nccl.h>

// In a group, the new communicator is written only when that ends.
static ncclComm_t split_in_group() {
    static ncclComm_t whole;
    ncclComm_t part;
    if (!whole)
        CHECK(ncclCommInitAll(&whole, 1, nullptr));
    CHECK(ncclGroupStart());
    CHECK(ncclCommSplit(whole, 0, 0, &part, nullptr));
    CHECK(ncclGroupEnd());
    return part;
}

CYCLE(forget_split) { split_in_group(); }
CYCLE(split) { CHECK(ncclCommDestroy(split_in_group())); }
#endif
