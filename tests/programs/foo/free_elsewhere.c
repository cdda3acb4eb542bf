/* Takes 1,000 blocks from libfoo. Other threads free all but the first, outside any call. */
#include "require.h"
#include <pthread.h>

void *foo_give(size_t size);

static void *release(void *block) {
    free(block);
    return NULL;
}

int main(void) {
    REQUIRE(foo_give(777));
    for (int i = 1; i < 1000; i++) {
        pthread_t thread;
        OK(pthread_create(&thread, NULL, release, foo_give(100)));
        OK(pthread_join(thread, NULL));
    }
    return 0;
}
