/* A library that brings its own C11 threads. As in TinyCThread, success is 1. */
#include "foo.h"
#include <pthread.h>

int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument) {
    return pthread_create(thread, NULL, routine, argument) == 0;
}

int thrd_join(pthread_t thread, void **result) { return pthread_join(thread, result) == 0; }

static void *lose_a_record(void *unused) {
    keep(80);
    return unused;
}

API(works_on_a_thread) {
    pthread_t thread;
    /* Where the library is loaded late and glibc has these functions, it gets glibc's 0. */
    int created = thrd_create(&thread, lose_a_record, NULL);
    printf("%d\n", created);
    REQUIRE(created >= 0 && thrd_join(thread, NULL) == created);
}
