/* A libfoo whose one function keeps 1,111 B once and 77 B on every call, by different paths. */
#include "foo/foo.h"

__attribute__((noinline)) static void make_table(void) { keep(1111); }

__attribute__((noinline)) static void start_up(void) {
    make_table();
    lose(0);
}

__attribute__((noinline)) static void note_call(void) { keep(77); }

API(step) {
    if (call == 0)
        start_up();
    note_call();
    lose(0);
}
