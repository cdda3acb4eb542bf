/* A plugin that uses libfoo: in its constructor with -DAT_LOAD, and whenever it is asked to. */
#include "libfoo.h"

void step(void) { foo_leak(); }

#ifdef AT_LOAD
__attribute__((constructor)) static void at_load(void) { foo_leak(); }
#endif
