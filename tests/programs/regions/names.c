/* Regions as careless programs use them, around a call that forgets 4 KiB of device memory. */
#include "cycles.h"
#include <cuda_runtime.h>
#include <gputrack.h>
#include <sys/resource.h>

int roctxRangePushA(const char *name);
int roctxRangePop(void);
unsigned long roctxRangeStartA(const char *name);
void roctxRangeStop(unsigned long range);

static __attribute__((noinline)) void allocate(int keeps) {
    void *memory;
    OK(cudaMalloc(&memory, 4096));
    if (!keeps)
        OK(cudaFree(memory));
}

static void request(const char *name, int keeps) {
    gputrack_begin(name);
    allocate(keeps);
    gputrack_end();
}

CYCLE(healthy) { request("healthy", 0); }
CYCLE(leaking) { request("leaking", 1); }
CYCLE(no_name) { request(NULL, 1); }
CYCLE(markup) { request("<script>\"&\\\n\x1b[31m\xff", 1); }
CYCLE(extra_end) { gputrack_end(); }
CYCLE(no_end) { gputrack_begin("never ended"); }

CYCLE(huge) {
    static char name[1 << 20];
    if (!name[0])
        memset(name, 'x', sizeof name - 1);
    request(name, 1);
}

CYCLE(with_id) {
    static int requests;
    char name[32];
    snprintf(name, sizeof name, "GET /job/%d", ++requests);
    request(name, requests % 100 == 0);
}

/* Nothing in these names looks like an ID. */
CYCLE(with_word) {
    static int requests;
    char name[8] = "";
    for (int left = ++requests, at = 0; left; left /= 20)
        name[at++] = 'g' + left % 20;
    request(name, requests % 100 == 0);
}

CYCLE(roctx) {
    REQUIRE(roctxRangePushA("pushed") == 0);
    allocate(1);
    allocate(1);
    REQUIRE(roctxRangePop() == 0);
    unsigned long range = roctxRangeStartA("started");
    allocate(1);
    roctxRangeStop(range);
}

/* In KiB. */
CYCLE(print_peak) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    printf("%ld\n", usage.ru_maxrss);
}
