// Usage: globals WAY. Keeps device memory on each step: in a vector, a map, an array, or nowhere.
#include <cstring>
#include <map>
#include <vector>

extern "C" {
#include <cuda_runtime.h>
}

enum { STEPS = 200 };

namespace cache {
std::vector<void *> buffers;
std::map<int, void *> by_step;
} // namespace cache
void *table[STEPS], *latest;

int main(int, char **argv) {
    for (int step = 0; step < STEPS; step++) {
        cudaMalloc(&latest, 4096);
        cudaDeviceSynchronize();
        if (!strcmp(argv[1], "vector"))
            cache::buffers.push_back(latest);
        else if (!strcmp(argv[1], "map"))
            cache::by_step[step] = latest;
        else if (!strcmp(argv[1], "array"))
            table[step] = latest;
    }
}
