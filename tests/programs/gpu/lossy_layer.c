/* Passes each function in FUNCTIONS on to the real library, and plants a leak in the one that the
 * variable LOSES_IN names: 96 B of heap, or with LOSES_DEVICE set, 2 MiB of device memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EIGHT(T, name)                                                                             \
    T name##0, T name##1, T name##2, T name##3, T name##4, T name##5, T name##6, T name##7
#define WORDS(T, F) EIGHT(T, a), EIGHT(T, b), EIGHT(T, c), EIGHT(F, f)

__attribute__((noinline)) static void lose(const char *function) {
    const char *faulty = getenv("LOSES_IN");
    if (!faulty || strcmp(function + strspn(function, "_"), faulty) != 0)
        return;
    if (getenv("LOSES_DEVICE")) {
        static int (*allocate)(void **, size_t);
        allocate = allocate ? allocate : dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2");
        allocate(&(void *){0}, 2 << 20);
    } else {
        *(volatile char *)malloc(96) = 1;
    }
}

#define PASS_ON(name)                                                                              \
    int name(WORDS(size_t, double)) {                                                              \
        static int (*real)(WORDS(size_t, double));                                                 \
        real = real ? real : dlsym(RTLD_NEXT, #name);                                              \
        int status = real(WORDS(, ));                                                              \
        lose(#name);                                                                               \
        return status;                                                                             \
    }

FUNCTIONS
