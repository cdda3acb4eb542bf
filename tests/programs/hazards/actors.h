/* Threads and child processes, started and waited for. */
#pragma once
#include "foo/foo.h"
#include "libfoo.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static inline void leak_times(int times) {
    while (times--)
        foo_leak();
}

static inline pthread_t start(void *(*routine)(void *)) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, routine, NULL));
    return thread;
}

static inline void *join(pthread_t thread) {
    void *result;
    OK(pthread_join(thread, &result));
    return result;
}

/* The child must succeed. */
static inline void reap(pid_t child) {
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
