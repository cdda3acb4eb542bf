/* Takes steps until the file `order` says "end". Otherwise that file says what a step keeps.
 *
 * Each step also replaces the oldest entry of a cache, which is full from the start. */
#include "hazards/libfoo.h"
#include "require.h"
#include <cuda_runtime.h>
#include <gputrack.h>
#include <string.h>
#include <unistd.h>

enum { ENTRIES = 1000 };
static char order[32];
static void *cache[ENTRIES];
static void *volatile kept[1 << 22];

static int is(const char *name) { return !strcmp(order, name); }

static __attribute__((noinline)) void replace(int entry) {
    OK(cache[entry] ? cudaFree(cache[entry]) : 0);
    OK(cudaMalloc(&cache[entry], 32 << 10)); /* cache */
}

int main(void) {
    for (int entry = 0; entry < ENTRIES; entry++)
        replace(entry);
    for (long step = 0, count = 0; !is("end"); step++, usleep(1000)) {
        memset(order, 0, sizeof order);
        REQUIRE(readlink("order", order, sizeof order - 1) > 0 && count < 1 << 21);
        replace(step % ENTRIES);
        foo_churn(10);
        free(foo_give(100000));
        gputrack_begin(order);
        if (is("device"))
            OK(cudaMalloc((void **)&kept[count++], 128 << 10)); /* device */
        for (int call = 0; is("call") && call < 50; call++)
            kept[count++] = foo_give(1000);
        if (is("heap"))
            kept[count++] = malloc(100000); /* heap */
        if (is("events"))
            OK(cudaEventCreate((cudaEvent_t *)&kept[count++])); /* events */
        gputrack_end();
    }
}
