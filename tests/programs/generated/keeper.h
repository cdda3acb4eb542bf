/* libkeeper: actors whose objects are host blocks, inside a library's calls.
 * Watch it with GPUTRACK_LIBRARY=libkeeper:keeper. */
#pragma once
#include "actor.h"

#pragma GCC visibility push(default)
void keeper_step(struct actor *actor, long step);
void keeper_close(struct actor *actor);
#pragma GCC visibility pop
