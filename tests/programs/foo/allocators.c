/* One function for each way into and out of the C allocator. */
#include "foo.h"
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

static volatile size_t too_much = SIZE_MAX / 2 - 4096;

API(malloc) { keep(24); }
API(calloc) { lose(calloc(3, 17)); }
API(large) { keep(300000); }
API(strdup) { lose(strdup("eleven long")); }
API(realloc_null) { lose(realloc(NULL, 33)); }
API(realloc_larger) { lose(realloc(malloc(10), 5000)); }
API(realloc_smaller) { lose(realloc(malloc(5000), 10)); }
API(reallocarray) { lose(reallocarray(malloc(8), 7, 9)); }
API(aligned_alloc) { lose(aligned_alloc(64, 192)); }
API(memalign) { lose(memalign(128, 70)); }
API(valloc) { lose(valloc(90)); }
API(pvalloc) { lose(pvalloc(65536)); }

API(posix_memalign) {
    void *block;
    OK(posix_memalign(&block, 256, 41));
    REQUIRE((uintptr_t)block % 256 == 0);
}

API(failed_realloc) {
    void *block = malloc(32);
    REQUIRE(!realloc(block, too_much) && errno == ENOMEM);
}

API(frees_everything) {
    free(malloc(100));
    free(calloc(1, 100));
    free(realloc(aligned_alloc(64, 64), 200000));
    free(NULL);
    REQUIRE(!realloc(malloc(100), 0));
}

API(fails) {
    void *block;
    REQUIRE(!malloc(too_much) && errno == ENOMEM);
    REQUIRE(!calloc(too_much, 4) && !reallocarray(NULL, too_much, 4));
    REQUIRE(posix_memalign(&block, 3, 100) == EINVAL);
}

API(extends) {
    static void *log;
    log = realloc(log, (call + 1) * 10);
}

/* The first makes a block, which the second enlarges and the third frees. */
static void *shared;
API(makes) { shared = malloc(16); }
API(enlarges) { shared = realloc(shared, 4000); }
API(frees) { free(shared); }

void *foo_give(size_t size) { return malloc(size); }

/* Not part of the API, for its name. */
void bar_malloc(void) { keep(24); }
API(nests) {
    foo_malloc(call);
    bar_malloc();
}

API(lists) {
    static void **head;
    void **node = malloc(40);
    *node = head;
    head = node;
}

/* Like foo_lists, but it points into the middle of each block. */
API(points_inside) {
    static char *volatile fields[1000];
    fields[call] = (char *)malloc(40) + 16;
    lose(fields);
}

/* The two blocks point to each other, and nothing else to either. */
API(loses_a_ring) {
    void **first = malloc(40), **second = malloc(40);
    *first = second;
    *second = first;
    lose(first);
}
