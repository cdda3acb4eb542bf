/* Usage: forked_workers SHAPE. Two forked workers prepare each batch, and then their parent makes a GPU call. */
#include "require.h"
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 2, STEPS = 200, BATCH = 256 << 10, ALL = STEPS * BATCH, PAGE = 4096, EPOCH = 50 };
#define SHAPE(name) void name(__attribute__((unused)) int step)

static char *data_set, *in_shared_memory;
static int sockets[WORKERS];

static void keep(size_t size) {
    void *block = malloc(size);
    REQUIRE(block);
    memset(block, 1, size);
}

static void read_batch(volatile char *data, int step) {
    for (int at = 0; at < BATCH; at += PAGE)
        (void)data[step * BATCH + at];
}

/* In each of these, a worker grows by 50 MiB. */
SHAPE(copies) { memset(data_set + step * BATCH, 2, BATCH); }
SHAPE(allocates) { keep(BATCH); }
SHAPE(uses_the_gpu) {
    OK(cudaDeviceSynchronize());
    keep(BATCH);
}

/* These are healthy. */
SHAPE(only_reads) { read_batch(data_set, step); }
SHAPE(reads_shared_memory) { read_batch(in_shared_memory + (getpid() % 2) * ALL, step); }
SHAPE(starts_slowly) {
    for (int part = 0; step == 0 && part < STEPS; part++, usleep(10000))
        keep(BATCH);
}
SHAPE(fills_its_queue) {
    if (step < STEPS / 2)
        keep(2 * BATCH);
}
SHAPE(is_replaced) { keep(ALL / EPOCH); }

static void start_workers(void (*shape)(int)) {
    for (int worker = 0; worker < WORKERS; worker++) {
        int pair[2], step;
        OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
        sockets[worker] = pair[0];
        if (fork() == 0) {
            while (read(pair[1], &step, sizeof step) > 0) {
                shape(step);
                REQUIRE(write(pair[1], &step, sizeof step) > 0);
            }
            _exit(0);
        }
        OK(close(pair[1]));
    }
}

static void end_workers(void) {
    for (int worker = 0; worker < WORKERS; worker++)
        OK(shutdown(sockets[worker], SHUT_RDWR));
    for (int status; wait(&status) > 0;)
        OK(status);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    void (*shape)(int) = dlsym(RTLD_DEFAULT, argv[1]);
    REQUIRE(shape && (data_set = malloc(ALL)));
    memset(data_set, 1, ALL);
    if (shape == reads_shared_memory) {
        int file = memfd_create("data set", 0);
        REQUIRE(write(file, data_set, ALL) == ALL && write(file, data_set, ALL) == ALL);
        in_shared_memory = mmap(NULL, 2 * ALL, PROT_READ, MAP_SHARED, file, 0);
    }
    OK(cudaDeviceSynchronize());
    start_workers(shape);
    for (int step = 0; step < STEPS; step++) {
        if (shape == is_replaced && step % EPOCH == 0) {
            end_workers();
            start_workers(shape);
        }
        for (int worker = 0, done; worker < WORKERS; worker++)
            REQUIRE(write(sockets[worker], &step, sizeof step) > 0 &&
                    read(sockets[worker], &done, sizeof done) > 0);
        for (int kernel = 0; kernel < 100; kernel++)
            OK(cudaDeviceSynchronize());
        usleep(10000);
    }
    end_workers();
    return 0;
}
