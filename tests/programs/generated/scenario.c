/* Plays a scenario of scripts/score-generated, and prints on how many steps it leaked.
 *
 * Usage: scenario seed=N,steps=N,... LIFETIME:OBJECT:helper=N,count=N,... ...
 *
 * Every thread has its own copy of each actor. The threads take turns, so that a scenario makes the
 * same calls in the same order on any machine. */
#include "keeper.h"
#include "opencl_objects.h"
#include "require.h"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum { MOST_THREADS = 8, MOST_ACTORS = 8 };

static long steps, threads, turn, work, actor_count;
static struct actor actors[MOST_THREADS][MOST_ACTORS];
static sem_t turns[MOST_THREADS];

/* The value of NAME in "NAME=1,OTHER=2", or 0. */
static long setting(const char *text, const char *name) {
    size_t length = strlen(name);
    for (; *text; text += strcspn(text, ","), text += *text == ',')
        if (strncmp(text, name, length) == 0 && text[length] == '=')
            return atol(text + length + 1);
    return 0;
}

static void read_actor(struct actor *actor, const char *text) {
    int start = 0;
    REQUIRE(sscanf(text, "%15[^:]:%15[^:]:%n", actor->lifetime, actor->object, &start) == 2);
#define READ(name) actor->name = setting(text + start, #name)
    READ(helper), READ(first_step), READ(end_step), READ(count), READ(period), READ(uneven);
    READ(smallest), READ(largest), READ(losses), READ(scattered), READ(listed), READ(tidy);
}

static bool is_in_library(const struct actor *actor) { return strcmp(actor->object, "host") == 0; }

static void play_step(struct actor *actor, long step) {
    if (step >= actor->first_step && step < actor->end_step)
        (is_in_library(actor) ? keeper_step : step_actor)(actor, step - actor->first_step);
}

static void *play_thread(void *number) {
    long thread = (long)number;
    for (long step = 0; step < steps;) {
        OK(sem_wait(&turns[thread]));
        for (long end = step + turn; step < end && step < steps; step++) {
            for (long index = 0; index < actor_count; index++)
                play_step(&actors[thread][index], step);
            do_unrelated_work(work);
        }
        OK(sem_post(&turns[(thread + 1) % threads]));
    }
    return NULL;
}

static void play_threads(void) {
    pthread_t others[MOST_THREADS];
    for (long thread = 0; thread < threads; thread++)
        OK(sem_init(&turns[thread], 0, thread == 0));
    for (long thread = 1; thread < threads; thread++)
        OK(pthread_create(&others[thread], NULL, play_thread, (void *)thread));
    play_thread(0);
    for (long thread = 1; thread < threads; thread++)
        OK(pthread_join(others[thread], NULL));
}

int main(int argc, char **argv) {
    actor_count = argc - 2;
    REQUIRE(actor_count > 0 && actor_count <= MOST_ACTORS);
    long seed = setting(argv[1], "seed");
    steps = setting(argv[1], "steps");
    threads = setting(argv[1], "threads");
    turn = setting(argv[1], "turn");
    work = setting(argv[1], "work");
    REQUIRE(threads > 0 && threads <= MOST_THREADS && turn > 0);
    for (long thread = 0; thread < threads; thread++)
        for (long index = 0; index < actor_count; index++) {
            struct actor *actor = &actors[thread][index];
            read_actor(actor, argv[index + 2]);
            actor->random = (seed * MOST_THREADS + thread) * MOST_ACTORS + index;
            prepare_actor(actor);
        }

    open_context();
    do_unrelated_work(setting(argv[1], "before"));
    play_threads();
    do_unrelated_work(setting(argv[1], "after"));

    long leaking_steps = 0;
    for (long thread = 0; thread < threads; thread++)
        for (long index = 0; index < actor_count; index++) {
            struct actor *actor = &actors[thread][index];
            (is_in_library(actor) ? keeper_close : close_actor)(actor);
            if (actor->losses_done > leaking_steps)
                leaking_steps = actor->losses_done;
        }
    if (setting(argv[1], "closes"))
        close_context();
    printf("%ld\n", leaking_steps);
    return 0;
}
