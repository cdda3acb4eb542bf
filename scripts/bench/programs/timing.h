/* Each benchmark program prints the seconds that its loop took, and loses one block on purpose so
   that a leak checker can show that it was watching. */
#include <pthread.h>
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

/* The seconds until so many threads have each run `work`. With none, this thread runs it. */
static inline double on_threads(int threads, void *(*work)(void *), void *argument) {
    pthread_t *ids = (pthread_t *)calloc((size_t)threads + 1, sizeof *ids);
    double start = now();
    if (threads == 0) work(argument);
    for (int i = 0; i < threads; i++) REQUIRE(pthread_create(&ids[i], NULL, work, argument) == 0);
    for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL);
    free(ids);
    return now() - start;
}

static inline int finish(double seconds) {
    void *volatile lost = NULL;
    for (int i = 0; i < 2; i++) lost = malloc(777);
    free(lost);
    printf("%.9f\n", seconds);
    return fflush(stdout);
}
