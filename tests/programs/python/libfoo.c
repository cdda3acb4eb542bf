/* A function that leaks for each case of cases.py, so that each has a finding of its own. */
#include "foo/foo.h"
#include <pthread.h>

#define LEAK(name)                                                                                 \
    API(name) { keep(64); }

LEAK(plain)
LEAK(long_function)
LEAK(generator)
LEAK(coroutine)
LEAK(constructor)
LEAK(handler)
LEAK(latin)
LEAK(chinese)
LEAK(astral)
LEAK(undecodable)
LEAK(recursion)
LEAK(package)
LEAK(thread0)
LEAK(thread1)
LEAK(thread2)
LEAK(native_thread)
LEAK(at_exit)
LEAK(child)
LEAK(daemon)
LEAK(embedded)

static void *repeat(void *function) {
    for (long call = 0; call < 200; call++)
        ((void (*)(long))function)(call);
    return NULL;
}

/* Calls a function 200 times, on a thread that Python has never heard of. */
int on_native_thread(void *function) {
    pthread_t thread;
    return pthread_create(&thread, NULL, repeat, function) || pthread_join(thread, NULL);
}
