/* Threads that make and release buffers, and are still at it when main returns. */
#include "opencl_setup.h"
#include <pthread.h>
#include <unistd.h>

static _Atomic long made;

/* It forgets one in so many, unless that is 0. */
static void *serve(void *forget_every) {
    for (;;) {
        cl_mem buffer = clCreateBuffer(work.context, CL_MEM_READ_WRITE, BUFFER_SIZE, NULL, NULL);
        long number = ++made;
        if (!forget_every || number % (long)forget_every != 0)
            OK(clReleaseMemObject(buffer));
    }
    return NULL;
}

CYCLE(worker) { OK(pthread_create(&(pthread_t){0}, NULL, serve, NULL)); }
CYCLE(forgetful_worker) { OK(pthread_create(&(pthread_t){0}, NULL, serve, (void *)20)); }

CYCLE(await_1000_buffers) {
    for (long until = made + 1000; made < until;)
        usleep(100);
}
