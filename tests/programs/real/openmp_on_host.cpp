// OpenMP with no offload, whose threads allocate and keep what they like.
#include <cstdio>
#include <omp.h>
#include <vector>

int main() {
    long sum = 0;
    for (int step = 0; step < 100; step++) {
#pragma omp parallel for reduction(+ : sum) num_threads(4)
        for (int i = 0; i < 8; i++)
            sum += (new std::vector<int>(100, i))->back();
    }
    std::printf("%ld\n", sum);
}
