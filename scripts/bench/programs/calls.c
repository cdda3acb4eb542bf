/* Usage: calls nothing|scratch|keep|cycle|sites|malloc COUNT THREADS. Each thread does COUNT. */
#include "timing.h"
#include <string.h>

void benchNothing(void), benchScratch(void), *benchKeep(void), *benchLend(void), benchKeepAt(long);

static const char *mode;
static long count;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void *work(void *unused) {
    if (is("nothing"))
        for (long i = 0; i < count; i++) benchNothing();
    if (is("scratch"))
        for (long i = 0; i < count; i++) benchScratch();
    if (is("keep"))
        for (long i = 0; i < count; i++) benchKeep();
    if (is("cycle"))
        for (long i = 0; i < count; i++) free(benchLend());
    if (is("sites"))
        for (long i = 0; i < 20 * count; i++) benchKeepAt(i % count);
    if (is("malloc"))
        for (long i = 0; i < count; i++) {
            void *volatile block = malloc(16 + 16 * (size_t)(i % 16));
            free(block);
        }
    return unused;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    mode = argv[1];
    count = atol(argv[2]);
    /* These set the process up, and leave blocks that every free has to be checked against. */
    for (int i = 0; i < 1000; i++) benchKeep();
    return finish(on_threads(atoi(argv[3]), work, NULL));
}
