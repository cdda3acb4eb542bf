/* Functions that lend out a block, which a later call takes back. For a while, that is. */
#include "foo.h"
#include <pthread.h>

static __thread void *lent __attribute__((tls_model("initial-exec")));

API(lend) { lent = malloc(72); }
API(take_back) { free(lent); }

API(take_back_until_5000) {
    if (call < 5000)
        free(lent);
}

API(take_back_most) {
    if (call % 500 != 499)
        free(lent);
}

static void *take_back_elsewhere(void *block) {
    free(block);
    return NULL;
}

API(take_back_on_another_thread) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, take_back_elsewhere, lent));
    OK(pthread_join(thread, NULL));
}

#define MANY 20000
static void *many[MANY];

/* More than a nursery holds, in two sizes, from one place. */
API(lend_many) {
    for (int i = 0; i < MANY; i++) many[i] = malloc(i % 2 ? 40 : 24);
}

API(take_back_all_but_ten) {
    for (int i = 10; i < MANY; i++) free(many[i]);
}
