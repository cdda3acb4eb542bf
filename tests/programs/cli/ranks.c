/* Every MPI rank makes and releases an event and 1 MiB in each step, but rank 2 forgets the events,
 * or with any argument the memory. */
#include "require.h"
#include <cuda_runtime.h>
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, size, sum;
    void *weights;
    OK(MPI_Init(&argc, &argv));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank) || MPI_Comm_size(MPI_COMM_WORLD, &size));
    OK(cudaMalloc(&weights, 16 << 20));
    for (int step = 0; step < 100; step++) {
        cudaEvent_t event;
        void *buffer;
        OK(cudaEventCreate(&event) || cudaMalloc(&buffer, 1 << 20));
        if (step % 25 == 0) {
            OK(MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
            REQUIRE(sum == size);
        }
        if (rank != 2 || argc > 1)
            OK(cudaEventDestroy(event));
        if (rank != 2 || argc == 1)
            OK(cudaFree(buffer));
    }
    return MPI_Finalize();
}
