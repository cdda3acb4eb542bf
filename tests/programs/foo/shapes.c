/* One function for each way that kept memory develops. Each also keeps 4 MiB on its first call. */
#include "foo.h"
#include "worker.h"

#define SHAPE(name)                                                                                \
    static void name(long call);                                                                   \
    API(name) {                                                                                    \
        for (int i = 0; call == 0 && i < 64; i++)                                                  \
            keep(65536);                                                                           \
        name(call);                                                                                \
    }                                                                                              \
    __attribute__((noinline)) static void name(__attribute__((unused)) long call)

/* From 1 to 199, with a mean of 100. */
static size_t random_size(long call) {
    unsigned seed = call * 2654435761u;
    return 1 + rand_r(&seed) % 199;
}

SHAPE(one_byte) { keep(1); }
SHAPE(steady) { keep(16); }
SHAPE(random_sizes) { keep(random_size(call)); }

SHAPE(every_tenth) {
    if (call % 10 == 9)
        keep(100);
}

SHAPE(from_mid_run) {
    if (call >= 500)
        keep(64);
}

SHAPE(doubling) {
    static long *items, capacity;
    if (call == capacity) {
        capacity = capacity ? capacity * 2 : 1;
        items = realloc(items, capacity * sizeof *items);
    }
}

/* As std::vector grows: a new block, and the old one freed. */
SHAPE(doubling_by_copy) {
    static long *items, capacity;
    if (call == capacity) {
        capacity = capacity ? capacity * 2 : 1;
        long *larger = malloc(capacity * sizeof *items);
        free(items);
        items = larger;
    }
}

static void **list;

static void push(size_t size) {
    void **node = malloc(size);
    *node = list;
    list = node;
}

__attribute__((destructor)) static void free_list(void) {
    for (void **next; list; list = next) {
        next = *list;
        free(list);
    }
}

SHAPE(freed_at_exit) { push(48); }

SHAPE(flushed) {
    push(48);
    if (call % 100 == 99)
        free_list();
}

SHAPE(filling_cache) {
    static void *volatile entries[100];
    if (call < 100)
        entries[call] = malloc(500);
    (void)entries;
}

/* The cache's twin, which holds on to nothing. */
SHAPE(early_phase) {
    if (call < 100)
        keep(500);
}

SHAPE(evicting_cache) {
    static void *entries[100];
    free(__atomic_exchange_n(&entries[call % 100], malloc(500), __ATOMIC_ACQ_REL));
}

SHAPE(noisy_cache) {
    static void *entries[100];
    free(entries[call % 100]);
    entries[call % 100] = malloc(random_size(call) * 100);
}

SHAPE(freed_late) {
    static void *pending[16];
    on_worker(free, pending[call % 16]);
    pending[call % 16] = malloc(200);
}

SHAPE(scattered) {
    if (call == 3 || call == 170 || call == 420 || call == 777)
        keep(1 << 20);
}

API(nothing) {}

#define PAIR(first, second)                                                                        \
    SHAPE(first##_and_##second) {                                                                  \
        first(call);                                                                               \
        second(call);                                                                              \
    }

PAIR(steady, noisy_cache)
PAIR(steady, flushed)
PAIR(steady, scattered)
PAIR(steady, every_tenth)
PAIR(filling_cache, scattered)
