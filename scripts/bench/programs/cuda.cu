// Usage: cuda plans|graphs|launches|events|leaks
// For each line `COUNT [THREADS]` on its standard input, prints the seconds that COUNT cycles on each
// thread took.
#include "timing.h"
#include <cufft.h>
#include <map>
#include <string>

__global__ void empty() {}

static cudaStream_t stream;
static cufftComplex *data;

static void plan_cycle() {
    cufftHandle plan;
    int points = 1024;
    REQUIRE(!cufftPlanMany(&plan, 1, &points, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 8));
    REQUIRE(!cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    REQUIRE(!cufftDestroy(plan));
}

static void launch() { empty<<<1, 1, 0, stream>>>(); }

static void graph_cycle() {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 4; i++) launch();
    REQUIRE(!cudaStreamEndCapture(stream, &graph));
    REQUIRE(!cudaGraphInstantiateWithFlags(&executable, graph, 0));
    REQUIRE(!cudaGraphLaunch(executable, stream));
    REQUIRE(!cudaStreamSynchronize(stream));
    REQUIRE(!cudaGraphExecDestroy(executable));
    REQUIRE(!cudaGraphDestroy(graph));
}

static cudaEvent_t new_event() {
    cudaEvent_t event;
    REQUIRE(!cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

static void (*cycle)();

static void *repeat(void *count) {
    for (long i = *(long *)count; i > 0; i--) cycle();
    return nullptr;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    std::map<std::string, void (*)()> cycles = {
        {"plans", plan_cycle},
        {"graphs", graph_cycle},
        {"launches", launch},
        {"events", [] { REQUIRE(!cudaEventDestroy(new_event())); }},
        {"leaks", [] { new_event(); }},
    };
    cycle = cycles.at(argv[1]);
    REQUIRE(!cudaStreamCreate(&stream) && !cudaMalloc(&data, 8 * 1024 * sizeof *data));
    for (int i = 0; i < 200; i++) cycle();
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        long count = 0;
        int threads = 0;
        REQUIRE(sscanf(line, "%ld %d", &count, &threads) > 0 && !cudaDeviceSynchronize());
        double start = now();
        on_threads(threads, repeat, &count);
        REQUIRE(!cudaDeviceSynchronize());
        printf("%.9f\n", now() - start);
        fflush(stdout);
    }
    return finish(0);
}
