/* Threads that go on making and freeing short-lived blocks while the process exits. */
#include "actors.h"
#include "cycles.h"
#include <stdatomic.h>

enum { THREADS = 4, HELD = 20 };

static atomic_int warm;

/* The site empties again and again, so its charges are deferred. It never has more than HELD. */
static void *batches(void *unused) {
    void *held[HELD];
    for (long round = 0;; round++) {
        for (int i = 0; i < HELD; i++)
            held[i] = foo_give(64);
        for (int i = 0; i < HELD; i++)
            free(held[i]);
        warm += round == 500;
    }
    return unused;
}

CYCLE(exit_among_threads) {
    for (int i = 0; i < THREADS; i++)
        start(batches);
    while (warm < THREADS)
        sched_yield();
    leak_times(50);
    exit(0);
}
