/* An API function that the loader picks at run time. */
#include "foo/foo.h"

static void chosen(void) { keep(24); }
static void (*choose(void))(void) { return chosen; }
void foo_indirect(void) __attribute__((ifunc("choose")));
