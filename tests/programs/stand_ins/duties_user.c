/* Uses duties.c. Each cycle that forgets a duty has a twin that meets it. */
#include "cycles.h"
#include "duties.h"
#include <unistd.h>

static char stream[1], whole[1];

static void *allocate_in_graph(int end_capture(void *, void **)) {
    void *memory, *graph, *executable;
    OK(cuStreamBeginCapture(stream, 0));
    OK(cuMemAllocAsync(&memory, 8 << 20, stream));
    OK(end_capture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable) || cuGraphDestroy(graph));
    return memory;
}

CYCLE(forget_graph_memory) { allocate_in_graph(cuStreamEndCapture); }
CYCLE(forget_runtimes_graph_memory) { allocate_in_graph(cudaStreamEndCapture); }
CYCLE(graph_memory) { OK(cuMemFree_v2(allocate_in_graph(cuStreamEndCapture))); }

CYCLE(empty_graph) {
    void *graph, *executable;
    OK(cuStreamBeginCapture(stream, 0) || cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0) || cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable) || cuGraphDestroy(graph));
}

static void *add_node(void *graph) {
    if (!graph)
        OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddEmptyNode(&(void *){0}, graph, NULL, 0));
    return graph;
}

CYCLE(forget_node) {
    static void *graph;
    graph = add_node(graph);
}

CYCLE(node) { OK(cuGraphDestroy(add_node(add_node(NULL)))); }

static int export_memory(void) {
    int descriptor;
    OK(cuMemExportToShareableHandle(&descriptor, 1, 1, 0));
    return descriptor;
}

CYCLE(forget_export) { export_memory(); }
CYCLE(export) { OK(close(export_memory())); }

static void *split_in_group(void) {
    void *part;
    OK(ncclGroupStart() || ncclCommSplit(whole, 0, 0, &part, NULL) || ncclGroupEnd());
    return part;
}

CYCLE(forget_split) { split_in_group(); }
CYCLE(split) { OK(ncclCommDestroy(split_in_group())); }
CYCLE(forget_group_end) { OK(ncclGroupStart()); }
