/* A correct program: it destroys every plan that it makes. */
#include <cuda_runtime.h>
#include <cufft.h>

__attribute__((noinline)) static cufftResult make_plan(cufftHandle *plan, int points) {
    return cufftPlanMany(plan, 1, &points, NULL, 1, points, NULL, 1, points, CUFFT_C2C, 8);
}

int main(void) {
    for (int frame = 0; frame < 200; frame++) {
        cufftHandle plan;
        if (cudaFree(0) != cudaSuccess || make_plan(&plan, 1024) != CUFFT_SUCCESS)
            return 1;
        cufftDestroy(plan);
    }
    return 0;
}
