/* A library whose constructor starts threads that load, call and unload while the program is still
 * starting. They call foo_leak 100 times in all. */
#include "require.h"
#include <dlfcn.h>
#include <pthread.h>

static pthread_t threads[4];

static void *race(void *through_plugin) {
    for (int i = 0; i < 25; i++) {
        void *library = dlopen(through_plugin ? "libplugin.so" : "libfoo.so", RTLD_LAZY);
        REQUIRE(library);
        ((void (*)(void))dlsym(library, through_plugin ? "step" : "foo_leak"))();
        OK(dlclose(library));
        OK(dlclose(dlopen("libresolv.so.2", RTLD_NOW)));
    }
    return NULL;
}

__attribute__((constructor)) static void start_racers(void) {
    for (long i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, race, (void *)(i % 2)));
}

void join_racers(void) {
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
}
