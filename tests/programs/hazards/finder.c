/* A plugin whose lookups depend on who is asking: libfoo is on its own RUNPATH only, and the
 * next atoi after its own is libc's. */
#include "require.h"
#include <dlfcn.h>

int atoi(const char *text) { return 1 + ((int (*)(const char *))dlsym(RTLD_NEXT, "atoi"))(text); }

void step(void) {
    void *by_runpath = dlopen("libfoo.so", RTLD_NOW);
    REQUIRE(by_runpath && by_runpath == dlopen("$ORIGIN/private/libfoo.so", RTLD_NOW));
    ((void (*)(void))dlsym(by_runpath, "foo_leak"))();
    printf("%d\n", atoi("41"));
}
