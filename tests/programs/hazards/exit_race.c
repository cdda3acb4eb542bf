/* A thread frees a block of its latest call, and gets its address again, while another exits. */
#include "actors.h"
#include "cycles.h"
#include <stdatomic.h>
#include <time.h>

enum { MANY = 4000, SIZE = 64, ODD_SIZE = 200 };

static void *blocks[MANY];
static int wanted;
static atomic_bool ready, exiting;

static void allocate(void) {
    for (int i = 0; i < wanted; i++)
        blocks[i] = malloc(i == 0 ? ODD_SIZE : SIZE);
}

static void allocate_and_stay(void) {
    keep(SIZE);
    for (;;)
        pause();
}

static long microseconds(void) {
    struct timespec now;
    OK(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *race(void *unused) {
    for (int round = 0; round <= 200; round++) {
        free(blocks[0]);
        wanted = round < 200 ? 1 : MANY;
        foo_call_back(allocate);
    }
    for (ready = 1; !exiting;)
        continue;
    for (long until = microseconds() + atol(getenv("DELAY")); microseconds() < until;)
        continue;
    free(blocks[MANY - 1]);
    free(blocks[0]);
    foo_call_back(allocate_and_stay);
    return unused;
}

__attribute__((destructor)) static void tell_of_exit(void) { exiting = 1; }

CYCLE(exit_beside_a_thread) {
    for (start(race); !ready;)
        usleep(100);
}
