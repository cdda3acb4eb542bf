/* Calls event_pool.c. */
#include "cycles.h"

void add_to_pool(void);

CYCLE(grow_pool) { add_to_pool(); }
