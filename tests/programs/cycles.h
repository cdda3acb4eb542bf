/* The main function of a program made of named cycles.
 *
 * Usage: PROGRAM NAME:COUNT...    Runs each cycle COUNT times, one after the other. */
#pragma once
#include "require.h"
#include <string.h>

static struct cycle {
    const char *name;
    void (*run)(void);
    struct cycle *next;
} *cycles;

#define CYCLE(name)                                                                                \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        static struct cycle cycle = {#name, name, NULL};                                           \
        cycle.next = cycles;                                                                       \
        cycles = &cycle;                                                                           \
    }                                                                                              \
    static void name(void)

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char name[64];
        int count;
        REQUIRE(sscanf(argv[i], "%63[^:]:%d", name, &count) == 2);
        struct cycle *cycle = cycles;
        while (cycle && strcmp(cycle->name, name) != 0)
            cycle = cycle->next;
        REQUIRE(cycle);
        while (count--)
            cycle->run();
    }
    return 0;
}
