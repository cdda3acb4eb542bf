/* Uses layer.c 100 times, each on a new thread. */
#include "require.h"
#include <cuda_runtime.h>
#include <pthread.h>

#ifdef INDIRECT
int (*FUNCTION(void))(void);
#define CALL FUNCTION()()
#else
int FUNCTION(void);
#define CALL FUNCTION()
#endif

static void *work(void *unused) {
    OK(CALL);
    return unused;
}

int main(void) {
    OK(cudaFree(NULL));
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        OK(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL));
    }
}
