/* An API function that the loader picks at run time. */
static void chosen(void) {}
static void (*choose(void))(void) { return chosen; }
void foo_indirect(void) __attribute__((ifunc("choose")));
