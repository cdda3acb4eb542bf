/* A library that loses a block in each call. */
#include <stdlib.h>

void *volatile last;

void foo_keep(void) { last = malloc(600); }
