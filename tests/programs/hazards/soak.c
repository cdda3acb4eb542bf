/* Usage: soak ROUNDS
 *
 * In each round, each of 16 threads makes 1,000 allocations inside calls. It calls foo_leak once
 * directly, and in every 100th round through a plugin that it loads and unloads. Now and then it
 * forks a child that calls foo_leak 30 times. Blocks from foo_give are freed by other threads. */
#include "actors.h"
#include <dlfcn.h>

enum { THREADS = 16, SLOTS = 1024 };
static long rounds;
static void *slots[SLOTS];
/* glibc itself can't have a fork in the middle of a dlopen or dlclose. */
static pthread_rwlock_t loader = PTHREAD_RWLOCK_INITIALIZER;

static void use_plugin(void) {
    OK(pthread_rwlock_rdlock(&loader));
    void *plugin = dlopen("libplugin.so", RTLD_LAZY);
    REQUIRE(plugin);
    ((void (*)(void))dlsym(plugin, "step"))();
    OK(dlclose(plugin) || pthread_rwlock_unlock(&loader));
}

static void use_child(void) {
    OK(pthread_rwlock_wrlock(&loader));
    pid_t child = fork();
    if (child == 0) {
        leak_times(30);
        exit(0);
    }
    OK(pthread_rwlock_unlock(&loader));
    reap(child);
}

static void *work(void *unused) {
    unsigned seed = (unsigned long)&unused >> 12;
    for (long round = 0; round < rounds; round++) {
        foo_leak();
        foo_churn(898);
        for (int i = 0; i < 100; i++) {
            void *block = foo_give(1 + rand_r(&seed) % 300);
            free(__atomic_exchange_n(&slots[rand_r(&seed) % SLOTS], block, __ATOMIC_ACQ_REL));
        }
        if (round % 100 == 0)
            use_plugin();
        if (round % 1000 == 0)
            use_child();
    }
    return unused;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    rounds = atol(argv[1]);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(work);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    for (int i = 0; i < SLOTS; i++)
        free(slots[i]);
    /* All that foo_give has left, if no free was missed or counted twice. */
    lose(foo_give(777));
}
