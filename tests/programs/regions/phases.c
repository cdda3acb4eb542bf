/* Usage: phases PHASE...    Each is 100 requests over half a second, and `leaking` ones keep 1 MiB.
 * `idle` does nothing for 3 s. Then it prints a line, and stays until its input ends. */
#include "require.h"
#include <cuda_runtime.h>
#include <gputrack.h>
#include <string.h>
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

int main(int argc, char **argv) {
    for (int phase = 1; phase < argc; phase++) {
        if (strcmp(argv[phase], "idle") == 0)
            sleep(3);
        else
            for (int count = 0; count < 100; count++)
                request(argv[phase]);
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
