/* The lifetimes that an actor can follow, and how it leaks. */
#include "actor.h"
#include "require.h"
#include <math.h>
#include <string.h>

/* SplitMix64, from 0 up to but not including 1. */
static double fraction(struct actor *actor) {
    uint64_t bits = actor->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return ldexp((bits ^ bits >> 31) >> 11, -53);
}

static long between(struct actor *actor, long least, long most) {
    return least + (long)(fraction(actor) * (most - least + 1));
}

/* The actor's count, or down to a sixth of it if the actor is uneven. */
static long some(struct actor *actor) {
    return actor->uneven ? between(actor, (actor->count + 5) / 6, actor->count) : actor->count;
}

static void *make(struct actor *actor) {
    double ratio = (double)actor->largest / actor->smallest;
    return make_object(actor, actor->smallest * pow(ratio, fraction(actor)));
}

static void leak(struct actor *actor, void *object) {
    if (actor->listed)
        actor->list[actor->objects_leaked] = object;
    actor->objects_leaked++;
}

/* Whether the actor leaks now. It does so once in a step at most. */
static bool take_loss(struct actor *actor, long step) {
    if (actor->losses_done == actor->losses_due || actor->last_loss == step)
        return false;
    actor->losses_done++;
    actor->last_loss = step;
    return true;
}

static struct slot *slot(struct actor *actor, long index) {
    return &actor->slots[(actor->oldest + index) % actor->capacity];
}

static void hold_up_to(struct actor *actor, long wanted) {
    REQUIRE(wanted <= actor->capacity);
    while (actor->held < wanted)
        slot(actor, actor->held++)->object = make(actor);
}

static void empty(struct actor *actor, struct slot *slot, long step) {
    if (take_loss(actor, step))
        leak(actor, slot->object);
    else
        release_object(actor, slot->object);
    slot->object = NULL;
}

static void release_down_to(struct actor *actor, long wanted, long step) {
    for (; actor->held > wanted; actor->held--, actor->oldest++)
        empty(actor, slot(actor, 0), step);
}

static void never_released(struct actor *actor, long step) {
    if (take_loss(actor, step))
        for (long left = some(actor); left > 0; left--)
            leak(actor, make(actor));
}

static void set_up(struct actor *actor, long step) {
    hold_up_to(actor, actor->count);
    use_object(actor, slot(actor, step % actor->count)->object);
}

/* Holds an object for each of `count` keys, which come in turn or with the low ones favoured. */
static void cache(struct actor *actor, long step) {
    long key = actor->uneven ? (long)(pow(fraction(actor), 2) * actor->count) : step % actor->count;
    struct slot *entry = &actor->slots[key];
    if (!entry->object)
        entry->object = make(actor);
    use_object(actor, entry->object);
}

/* Has room for `count` of `count * period` keys. */
static void lru(struct actor *actor, long step) {
    long key = between(actor, 1, actor->count * actor->period);
    struct slot *entry = actor->slots;
    for (long index = 1; index < actor->count && entry->key != key; index++) {
        struct slot *other = &actor->slots[index];
        if (other->key == key || other->last_used < entry->last_used)
            entry = other;
    }
    if (entry->key != key) {
        if (entry->object)
            empty(actor, entry, step);
        entry->object = make(actor);
    }
    entry->key = key;
    entry->last_used = step + 1;
    use_object(actor, entry->object);
}

/* Never shrinks. The demand swells and ebbs in every period, or has ever rarer records. */
static void pool(struct actor *actor, long step) {
    double load = actor->uneven ? fmin(1, -log(1 - fraction(actor)) / 16)
                                : fabs(sin(M_PI * step / actor->period)) * sqrt(fraction(actor));
    long demand = 1 + (long)(load * (actor->count - 1));
    hold_up_to(actor, demand);
    use_object(actor, slot(actor, demand - 1)->object);
}

/* An uneven queue's consumer comes now and then, and takes some of the backlog. */
static void queue(struct actor *actor, long step) {
    hold_up_to(actor, actor->held + 1);
    if (!actor->uneven || actor->held > actor->count || between(actor, 1, actor->count) == 1)
        release_down_to(actor, some(actor), step);
}

/* Made in one step of each period, and released in the next. */
static void batch(struct actor *actor, long step) {
    release_down_to(actor, 0, step);
    if (step % actor->period == 0)
        hold_up_to(actor, some(actor));
}

static void flush(struct actor *actor, long step) {
    hold_up_to(actor, actor->held + 1);
    if (actor->held >= actor->count || (actor->uneven && between(actor, 1, actor->count) == 1))
        release_down_to(actor, 0, step);
}

/* Each period starts by replacing the objects that it works on. */
static void phases(struct actor *actor, long step) {
    if (step % actor->period == 0) {
        release_down_to(actor, 0, step);
        hold_up_to(actor, some(actor));
    }
    use_object(actor, slot(actor, step % actor->held)->object);
}

static const struct {
    const char *name;
    void (*step)(struct actor *, long);
} LIFETIMES[] = {
    {"leak", never_released}, {"set_up", set_up}, {"cache", cache},
    {"lru", lru},             {"pool", pool},     {"queue", queue},
    {"batch", batch},         {"flush", flush},   {"phases", phases},
};

/* Exactly `losses` of the actor's steps are chosen: evenly, or each as likely as any other. */
static bool is_loss_due(struct actor *actor, long step) {
    long steps = actor->end_step - actor->first_step, left = actor->losses - actor->losses_due;
    if (left == 0)
        return false;
    if (actor->scattered)
        return fraction(actor) * (steps - step) < left;
    return (step + 1) * actor->losses / steps > actor->losses_due;
}

void prepare_actor(struct actor *actor) {
    REQUIRE(actor->count > 0 && actor->period > 0 && actor->smallest > 0);
    actor->capacity = actor->count + 1;
    actor->last_loss = -1;
    REQUIRE(actor->slots = calloc(actor->capacity, sizeof *actor->slots));
    if (actor->listed)
        REQUIRE(actor->list = calloc(actor->losses * actor->count, sizeof *actor->list));
}

void step_actor(struct actor *actor, long step) {
    size_t index = 0;
    while (strcmp(LIFETIMES[index].name, actor->lifetime) != 0)
        REQUIRE(++index < sizeof LIFETIMES / sizeof *LIFETIMES);
    actor->losses_due += is_loss_due(actor, step);
    LIFETIMES[index].step(actor, step);
}

void close_actor(struct actor *actor) {
    for (long index = 0; actor->listed && index < actor->objects_leaked; index++)
        release_object(actor, actor->list[index]);
    for (long index = 0; actor->tidy && index < actor->capacity; index++)
        if (actor->slots[index].object)
            release_object(actor, actor->slots[index].object);
}
