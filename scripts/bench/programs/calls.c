/* Usage: calls nothing|scratch|keep|cycle|malloc COUNT THREADS. Each thread does COUNT. */
#include "timing.h"
#include <pthread.h>
#include <string.h>

void benchNothing(void), benchScratch(void), *benchKeep(void), *benchLend(void);

static const char *mode;
static long count;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void *work(void *seconds) {
    /* The first call sets the thread up, and leaves blocks that every free has to be checked against. */
    for (int i = 0; i < 1000; i++) benchKeep();
    double start = now();
    if (is("nothing"))
        for (long i = 0; i < count; i++) benchNothing();
    if (is("scratch"))
        for (long i = 0; i < count; i++) benchScratch();
    if (is("keep"))
        for (long i = 0; i < count; i++) benchKeep();
    if (is("cycle"))
        for (long i = 0; i < count; i++) free(benchLend());
    if (is("malloc"))
        for (long i = 0; i < count; i++) {
            void *volatile block = malloc(16 + 16 * (size_t)(i % 16));
            free(block);
        }
    *(double *)seconds = now() - start;
    return NULL;
}

int main(int argc, char **argv) {
    enum { MOST = 5000 };
    REQUIRE(argc == 4 && atoi(argv[3]) <= MOST);
    mode = argv[1];
    count = atol(argv[2]);
    int threads = atoi(argv[3]);
    pthread_t ids[MOST];
    double seconds[MOST], sum = 0;
    for (int i = 0; i < threads; i++) REQUIRE(pthread_create(&ids[i], NULL, work, &seconds[i]) == 0);
    for (int i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        sum += seconds[i];
    }
    return finish(sum / threads);
}
