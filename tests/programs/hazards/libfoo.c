/* A library whose leaks are known to the byte. */
#include "libfoo.h"
#include "foo/foo.h"
#include <dlfcn.h>

void foo_leak(void) {
    void *scratch = malloc(100);
    keep(24);
    free(scratch);
}

void foo_call_back(void (*callback)(void)) {
    keep(40);
    callback();
    keep(8);
}

void foo_only_call_back(void (*callback)(void)) { callback(); }

void foo_churn(long allocations) {
    void *blocks[8] = {0};
    for (long i = 0; i < allocations; i++) {
        free(blocks[i % 8]);
        blocks[i % 8] = malloc(16 + i % 200);
    }
    for (int i = 0; i < 8; i++)
        free(blocks[i]);
}

void *foo_give(unsigned long size) { return malloc(size); }

void foo_probe(void) { REQUIRE(!dlsym(RTLD_DEFAULT, "a_function_that_nobody_has")); }
