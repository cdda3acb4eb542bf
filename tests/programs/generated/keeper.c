#include "keeper.h"
#include "require.h"

#define DEFINE_HELPER(number)                                                                      \
    static void *helper_##number(size_t size) { return malloc(size); }
#define NAME_HELPER(number) helper_##number,

HELPERS(DEFINE_HELPER)

void *make_object(const struct actor *actor, size_t size) {
    static void *(*const helpers[])(size_t) = {HELPERS(NAME_HELPER)};
    void *block = helpers[actor->helper](size);
    REQUIRE(block);
    return block;
}

void use_object(const struct actor *, void *block) { *(char *)block = 1; }
void release_object(const struct actor *, void *block) { free(block); }

void keeper_step(struct actor *actor, long step) { step_actor(actor, step); }
void keeper_close(struct actor *actor) { close_actor(actor); }
