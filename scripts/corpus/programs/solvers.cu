// Usage: solvers JOB healthy|leak STEPS. A leak keeps 1 MiB on each step.
#include "../../../tests/programs/gpu/cycle.h"

#include <memory>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <vector>

static bool leaking;
static int steps;

static __global__ void relax(float *values) { values[threadIdx.x] *= 0.5f; }

struct Layer {
    float *weights;
    Layer() {
        CHECK(cudaMalloc(&weights, MIB));
        CHECK(cudaMemset(weights, 0, MIB));
    }
};

using Model = std::vector<std::unique_ptr<Layer>>;

static Model trained() {
    Model model(48);
    for (auto &layer : model)
        layer = std::make_unique<Layer>();
    for (int step = 0; step < steps; step++) {
        for (auto &layer : model)
            relax<<<1, 256>>>(layer->weights);
        Layer output;
        CHECK(cudaDeviceSynchronize());
        if (!leaking)
            CHECK(cudaFree(output.weights));
    }
    return model;
}

// Like many programs, it leaves its weights to the driver at exit.
CYCLE(weights) { trained(); }

CYCLE(last_copy) {
    static std::vector<void *> copies;
    for (auto &layer : trained()) {
        CHECK(cudaMallocHost(&copies.emplace_back(), MIB));
        CHECK(cudaMemcpy(copies.back(), layer->weights, MIB, cudaMemcpyDeviceToHost));
    }
}

CYCLE(sorting) {
    std::vector<thrust::device_vector<int>> results;
    for (int step = 0; step < steps; step++) {
        thrust::device_vector<int> keys(MIB / sizeof(int), step);
        thrust::sort(keys.begin(), keys.end());
        if (!leaking && results.size() == 8)
            results.clear();
        results.push_back(std::move(keys));
    }
}

// Three steps are in flight at once, in stream order, and their graph is built again now and then.
CYCLE(stream_ordered) {
    cudaStream_t streams[3];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    Layer state;
    cudaGraphExec_t relaxing = nullptr;
    for (int step = 0; step < steps; step++) {
        cudaStream_t stream = streams[step % 3];
        CHECK(cudaStreamSynchronize(stream));
        if (step % 10 == 0) {
            cudaGraph_t graph;
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
            for (int sweep = 0; sweep < 20; sweep++)
                relax<<<1, 256, 0, stream>>>(state.weights);
            CHECK(cudaStreamEndCapture(stream, &graph));
            if (relaxing)
                CHECK(cudaGraphExecDestroy(relaxing));
            CHECK(cudaGraphInstantiate(&relaxing, graph));
            CHECK(cudaGraphDestroy(graph));
        }
        float *result;
        CHECK(cudaMallocAsync(&result, MIB, stream));
        CHECK(cudaGraphLaunch(relaxing, stream));
        relax<<<1, 256, 0, stream>>>(result);
        if (!leaking)
            CHECK(cudaFreeAsync(result, stream));
    }
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGraphExecDestroy(relaxing));
    CHECK(cudaFree(state.weights));
    for (cudaStream_t stream : streams)
        CHECK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv) {
    if (argc != 4 || !cycles.count(argv[1])) {
        std::fprintf(stderr, "usage: %s JOB healthy|leak STEPS\n", argv[0]);
        return 2;
    }
    leaking = std::string(argv[2]) == "leak";
    steps = std::atoi(argv[3]);
    cycles[argv[1]]();
}
