/* Usage: phases PHASE...    Each is 100 requests over half a second, and `leaking` ones keep 1 MiB.
 * `idle` does nothing for 3 s. Then it prints the whole seconds since it was idle, and stays
 * until its input ends. */
#include "require.h"
#include <cuda_runtime.h>
#include <gputrack.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noinline)) void request(const char *name) {
    void *memory;
    gputrack_begin(name);
    OK(cudaMalloc(&memory, 1 << 20));
    if (strncmp(name, "leaking", strlen("leaking")) != 0)
        OK(cudaFree(memory));
    gputrack_end();
    usleep(5000);
}

static double now(void) {
    struct timespec time;
    OK(clock_gettime(CLOCK_MONOTONIC, &time));
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    double woke = now();
    for (int phase = 1; phase < argc; phase++) {
        if (strcmp(argv[phase], "idle") == 0) {
            sleep(3);
            woke = now();
        } else {
            for (int count = 0; count < 100; count++)
                request(argv[phase]);
        }
    }
    printf("%d\n", (int)(now() - woke));
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
