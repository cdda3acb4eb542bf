/* Usage: test_suite ROUNDS    Launches 200 different kernels, so many times over. */
#include "require.h"

int cudaLaunchKernel(const int *kernel);

int main(int argc, char **argv) {
    static int kernels[200];
    REQUIRE(argc == 2);
    for (int i = 0; i < 200 * atoi(argv[1]); i++) {
        kernels[i % 200] = i % 200;
        OK(cudaLaunchKernel(&kernels[i % 200]));
    }
    return 0;
}
