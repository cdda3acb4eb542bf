/* An actor is one part of a generated program: it makes and releases one kind of object, following
 * one lifetime. scripts/generated/scenario.py describes the settings. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct actor {
    char lifetime[16], object[16];
    long helper, first_step, end_step, count, period, uneven;
    long smallest, largest;
    long losses, scattered, listed, tidy;

    uint64_t random;
    /* What it holds is in slots[oldest % capacity] to slots[(oldest + held - 1) % capacity]. */
    struct slot {
        void *object;
        long key, last_used;
    } *slots;
    long capacity, oldest, held;
    void **list;
    long losses_due, losses_done, last_loss, objects_leaked;
};

/* Takes the memory for the actor's own records, so that its steps take none. */
void prepare_actor(struct actor *actor);
void step_actor(struct actor *actor, long step);
/* Releases the list of leaked objects and, if the actor is tidy, what it holds. */
void close_actor(struct actor *actor);

/* Defined twice: for OpenCL's objects in the program, and for host blocks in libkeeper. */
void *make_object(const struct actor *actor, size_t size);
void use_object(const struct actor *actor, void *object);
void release_object(const struct actor *actor, void *object);

/* Calls `each` with the number of every helper. Each helper is a call site of its own. */
#define HELPERS(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
