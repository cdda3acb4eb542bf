/* Usage: driver_holds ID_OFFSET. Forgets 100 MiB, and has nvml.c say that it uses 2 GiB more. */
#include "require.h"
#include <cuda_runtime.h>
#include <sys/stat.h>
#include <unistd.h>

static long times_asked(void) {
    struct stat file;
    return stat("asked", &file) ? 0 : file.st_size;
}

static void wait_to_be_seen(void) {
    for (long before = times_asked(); times_asked() < before + 2;)
        usleep(1000);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    wait_to_be_seen();
    for (int step = 0; step < 100; step++) {
        void *block;
        OK(cudaMalloc(&block, 1 << 20));
        usleep(100);
    }
    FILE *file = fopen("device.new", "w");
    fprintf(file, "%d %lld", getpid() + atoi(argv[1]), (2LL << 30) + (100 << 20));
    REQUIRE(fclose(file) == 0 && rename("device.new", "device") == 0);
    wait_to_be_seen();
    return 0;
}
