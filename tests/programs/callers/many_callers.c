/* Usage: many_callers once|recursion|rarely. Each loses device memory or events through one helper. */
#include "require.h"
#include <cuda_runtime.h>
#include <string.h>

#define APART __attribute__((noinline))
#define FOUR(code) code code code code

static void *volatile sink;

APART static void lose(void) {
    void *block;
    OK(cudaMalloc(&block, 4096));
    OK(cudaDeviceSynchronize());
}

/* Each number has a call path of its own. */
APART static void branch(unsigned number) {
    if (number < 2)
        lose();
    else if (number % 2)
        branch(number / 2), sink = (void *)&sink;
    else
        branch(number / 2), sink = NULL;
}

APART static cudaEvent_t event(void) {
    cudaEvent_t made;
    OK(cudaEventCreate(&made));
    return made;
}

APART static void innocent(void) { OK(cudaEventDestroy(event())); }
APART static void guilty(void) { sink = event(); }

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "once") == 0) {
        FOUR(FOUR(FOUR(lose();)))
    }
    for (unsigned number = 0; number < 4096 && strcmp(argv[1], "recursion") == 0; number++)
        branch(number);
    for (int turn = 0; turn < 50 && strcmp(argv[1], "rarely") == 0; turn++) {
        for (int call = 0; call < 1000; call++) innocent();
        guilty();
    }
}
