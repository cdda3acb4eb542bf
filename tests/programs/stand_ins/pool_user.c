/* Calls event_pool.c, and collectives.c. */
#include "cycles.h"

void add_event(void), add_plan(void);
int ncclAllReduce(void);

CYCLE(event) { add_event(); }
CYCLE(plan) { add_plan(); }

CYCLE(collective) {
    add_event();
    OK(ncclAllReduce());
}
