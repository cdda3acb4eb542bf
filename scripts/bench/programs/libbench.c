/* The least that an API can do. */
#include <stdlib.h>

void benchNothing(void) {}

void benchScratch(void) {
    void *volatile block = malloc(64);
    free(block);
}

void *benchKeep(void) { return malloc(64); }

void *benchLend(void) { return malloc(48); }

/* Each depth of the stack is a call path of its own. */
void benchKeepAt(long depth) {
    void *volatile frame[2 * depth + 1];
    frame[0] = malloc(64);
    (void)frame[0];
}
