/* Every MPI rank makes and destroys events, but rank 2 forgets to destroy them. */
#include "require.h"
#include <cuda_runtime.h>
#include <mpi.h>

int main(int argc, char **argv) {
    int rank;
    OK(MPI_Init(&argc, &argv));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    for (int step = 0; step < 100; step++) {
        cudaEvent_t event;
        OK(cudaEventCreate(&event));
        if (rank != 2)
            OK(cudaEventDestroy(event));
    }
    return MPI_Finalize();
}
