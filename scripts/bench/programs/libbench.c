/* The least that an API can do. */
#include <stdlib.h>

void benchNothing(void) {}

void benchScratch(void) {
    void *volatile block = malloc(64);
    free(block);
}

void *benchKeep(void) { return malloc(64); }

void *benchLend(void) { return malloc(48); }
