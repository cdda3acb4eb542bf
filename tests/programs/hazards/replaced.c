/* Two plugins whose code is the same but for the size of one function's frame. Built with SPARE
 * for that, each is loaded where the other was, and calls malloc from the same address. */
#include "libfoo.h"
#include <stdlib.h>

void *volatile kept;
void step(void);

__attribute__((noinline)) static void allocate(void) {
    volatile long spare[SPARE];
    for (volatile int i = 0; i < SPARE; i++)
        spare[i] = 0;
    kept = malloc(SPARE + spare[0]);
}

__attribute__((noinline)) static void first_user(void) {
    allocate();
    kept = NULL;
}

__attribute__((noinline)) static void second_user(void) {
    allocate();
    kept = &step;
}

void step(void) {
    foo_call_back(first_user);
    foo_call_back(second_user);
}
