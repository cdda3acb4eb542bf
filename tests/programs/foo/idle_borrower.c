/* A thread borrows a block many times, keeps the last three, and is still there at exit. */
#include "require.h"
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t done;

static void *borrow(void *library) {
    void (*lend)(long) = dlsym(library, "foo_lend"), (*take_back)(long) = dlsym(library, "foo_take_back");
    for (long call = 0; call < 1003; call++) {
        lend(call);
        if (call < 1000)
            take_back(call);
    }
    sem_post(&done);
    for (;;)
        pause();
    return NULL;
}

int main(void) {
    OK(sem_init(&done, 0, 0));
    OK(pthread_create(&(pthread_t){0}, NULL, borrow, dlopen("libfoo.so", RTLD_NOW)));
    return sem_wait(&done);
}
