/* Calls from callbacks, from threads that come and go, and while the process ends. */
#include "actors.h"
#include "cycles.h"
#include <errno.h>
#include <semaphore.h>

CYCLE(leak) { foo_leak(); }

CYCLE(errno_stays) {
    errno = EDOM;
    foo_leak();
    REQUIRE(errno == EDOM);
}

static void nest(void) {
    static int depth;
    if (++depth < 100)
        foo_call_back(nest);
    else
        foo_leak();
    depth--;
}

CYCLE(reenter) { foo_call_back(nest); }

static void *leak_once(void *unused) {
    foo_leak();
    return unused;
}

CYCLE(hundred_threads) {
    pthread_t threads[100];
    for (int i = 0; i < 100; i++)
        threads[i] = start(leak_once);
    for (int i = 0; i < 100; i++)
        join(threads[i]);
}

static pthread_key_t key;

/* It asks to run again for as long as glibc will, so it also comes after the shim's. */
static void destroy(void *block) {
    free(block);
    foo_leak();
    static __thread int rounds;
    if (++rounds < 4)
        OK(pthread_setspecific(key, foo_give(64)));
}

static void *set_key(void *unused) {
    OK(pthread_setspecific(key, foo_give(64)));
    return unused;
}

CYCLE(make_key) { OK(pthread_key_create(&key, destroy)); }
CYCLE(destructor) { join(start(set_key)); }

static void leave(void) { exit(7); }
CYCLE(exit_in_call) { foo_call_back(leave); }

static sem_t busy;
static void *call_for_ever(void *unused) {
    for (sem_post(&busy);; foo_churn(20))
        free(foo_give(64));
    return unused;
}

CYCLE(busy_thread) {
    start(call_for_ever);
    OK(sem_wait(&busy));
}

static void *leak_late(void *main_thread) {
    join((pthread_t)main_thread);
    leak_times(100);
    return NULL;
}

CYCLE(main_thread_ends_first) {
    OK(pthread_create(&(pthread_t){0}, NULL, leak_late, (void *)pthread_self()));
    pthread_exit(NULL);
}

CYCLE(leak_at_exit) { OK(atexit(leak)); }
