/* Each benchmark program prints the seconds that its loop took, and loses one block on purpose so
   that a leak checker can show that it was watching. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define REQUIRE(condition)                                       \
    do {                                                         \
        if (!(condition)) {                                      \
            fprintf(stderr, "failed: %s\n", #condition);         \
            exit(3);                                             \
        }                                                        \
    } while (0)

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline int finish(double seconds) {
    void *volatile lost = NULL;
    for (int i = 0; i < 2; i++) lost = malloc(777);
    free(lost);
    printf("%.9f\n", seconds);
    return fflush(stdout);
}
