/* Usage: repeat THREADS CALLS NAME...
 *
 * Calls each of libfoo's foo_NAME functions CALLS times in all, in turn, from THREADS threads. */
#include "require.h"
#include <dlfcn.h>
#include <pthread.h>

static void (*functions[32])(long call);
static long calls, next_call;

static void *call_functions(void *unused) {
    for (long call; (call = __atomic_fetch_add(&next_call, 1, __ATOMIC_RELAXED)) < calls;)
        for (int i = 0; functions[i]; i++)
            functions[i](call);
    return unused;
}

int main(int argc, char **argv) {
    void *library = dlopen("libfoo.so", RTLD_NOW);
    REQUIRE(library && argc < 32);
    for (int i = 3; i < argc; i++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "foo_%s", argv[i]);
        REQUIRE(functions[i - 3] = dlsym(library, symbol));
    }
    calls = atol(argv[2]);
    int others = atoi(argv[1]) - 1;
    pthread_t threads[others + 1];
    for (int i = 0; i < others; i++)
        OK(pthread_create(&threads[i], NULL, call_functions, NULL));
    call_functions(NULL);
    for (int i = 0; i < others; i++)
        OK(pthread_join(threads[i], NULL));
    return 0;
}
