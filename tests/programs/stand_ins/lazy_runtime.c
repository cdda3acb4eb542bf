/* A runtime that loads each kernel at its first launch. With LEAK it also keeps 16 B of every one. */
#include <stdlib.h>

static void *modules[1000], *launches[100000];

int cudaLaunchKernel(const int *kernel) {
    static int count;
    if (!modules[*kernel])
        modules[*kernel] = malloc(1000 * (1 + *kernel * 7 % 13));
    if (getenv("LEAK"))
        launches[count++] = malloc(16);
    return 0;
}
