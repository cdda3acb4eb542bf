/* A runtime that takes its events from slabs, and keeps the slabs for reuse. */
#include <stdlib.h>

static char *slabs[1024];
static int open_events;

int cudaEventCreate(void **event) {
    char **slab = &slabs[open_events / 16];
    if (!*slab)
        *slab = malloc(16 * 64);
    *event = *slab + open_events++ % 16 * 64;
    return 0;
}

int cudaEventDestroy(void *event) {
    open_events--;
    return !event;
}
