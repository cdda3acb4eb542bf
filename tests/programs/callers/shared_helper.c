/* Usage: shared_helper device|events|heap SEED [HEALTHY [SIZE]]

   Two callers get their memory through the same helpers. On each of 100 turns guilty() loses what
   it got, and innocent() runs HEALTHY times and frees it. The seed chooses their order, how deep a
   recursion they are in, and how many of its blocks innocent() has in use at a time. */
#include "require.h"
#include <cuda_runtime.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { TURNS = 100, MOST_IN_USE = 4 };

static char kind;
static int in_use, size;
static void *volatile sink;

APART static void *raw(void) {
    void *made = NULL;
    if (kind == 'h')
        made = malloc(size);
    else
        OK(kind == 'd' ? cudaMalloc(&made, size) : cudaEventCreate((cudaEvent_t *)&made));
    return sink = made;
}

APART static void *checked(void) { return sink = raw(); }
APART static void *buffer(void) { return sink = checked(); }

APART static void innocent(void) {
    static void *window[MOST_IN_USE];
    static int next;
    void **slot = &window[next++ % in_use];
    if (*slot && kind == 'h')
        free(*slot);
    else if (*slot)
        OK(kind == 'd' ? cudaFree(*slot) : cudaEventDestroy(*slot));
    *slot = buffer();
    OK(cudaDeviceSynchronize());
}

APART static void guilty(void) {
    buffer();
    OK(cudaDeviceSynchronize());
}

APART static void descend(int depth, void (*work)(void)) {
    if (depth > 0)
        descend(depth - 1, work);
    else
        work();
    sink = NULL;
}

int main(int argc, char **argv) {
    REQUIRE(argc > 2);
    kind = argv[1][0];
    srand(atoi(argv[2]));
    int healthy = 1 + rand() % 8, deepest = rand() % 3, is_shuffled = rand() % 2, place = rand();
    in_use = 1 + rand() % MOST_IN_USE;
    healthy = argc > 3 ? atoi(argv[3]) : healthy;
    size = argc > 4 ? atoi(argv[4]) : 500000;
    OK(cudaDeviceSynchronize());
    for (int turn = 0; turn < TURNS; turn++) {
        place = is_shuffled ? rand() : place;
        for (int call = 0; call <= healthy; call++)
            descend(rand() % (deepest + 1), call == place % (healthy + 1) ? guilty : innocent);
    }
}
