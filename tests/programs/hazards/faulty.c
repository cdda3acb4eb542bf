/* Usage: faulty none|overflow|race    Leaks through libfoo, then makes a mistake of its own. */
#include "actors.h"
#include <string.h>

static int unguarded, written;

/* Both threads make calls, so any lock of the shim's that a sanitizer saw would hide the race. */
static void *write_unguarded(void *unused) {
    unguarded++;
    leak_times(50);
    __atomic_store_n(&written, 1, __ATOMIC_RELAXED);
    return unused;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    pthread_t thread = start(write_unguarded);
    while (!__atomic_load_n(&written, __ATOMIC_RELAXED))
        usleep(1000);
    leak_times(50);
    if (strcmp(argv[1], "race") == 0)
        unguarded++;
    join(thread);
    if (strcmp(argv[1], "overflow") == 0)
        ((char *)foo_give(10))[10] = 1;
}
