// Usage: cuda plans|graphs|launches COUNT
#include "timing.h"
#include <cufft.h>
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

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    std::string mode = argv[1];
    void (*cycle)() = mode == "plans" ? plan_cycle : mode == "graphs" ? graph_cycle : launch;
    REQUIRE(!cudaStreamCreate(&stream) && !cudaMalloc(&data, 8 * 1024 * sizeof *data));
    for (int i = 0; i < 20; i++) cycle();
    REQUIRE(!cudaDeviceSynchronize());
    double start = now();
    for (long i = atol(argv[2]); i > 0; i--) cycle();
    REQUIRE(!cudaDeviceSynchronize());
    return finish(now() - start);
}
