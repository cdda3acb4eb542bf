/* A library that loses a block in each call, and one that its caller can free. */
#include <stdlib.h>

static void *volatile last;

void foo_keep(void) { last = malloc(600); }
void foo_hold(void) { last = malloc(700); }
void foo_drop(void) { free(last); }
