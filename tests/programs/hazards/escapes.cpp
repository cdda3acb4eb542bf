/* The ways out of a call other than returning. After each, the program keeps memory of its own. */
#include "actors.h"
#include <csetjmp>
#include <stdexcept>
#include <string>

/* Deeper than the abandoned call ever was, so the stack pointer alone says "inside". */
__attribute__((noinline)) static void go_on() {
    volatile char depth[8192];
    depth[0] = 0;
    keep(1000 + depth[0]);
    foo_leak();
}

static jmp_buf landing;
static void *builtin_landing[5];

static void by_exception() {
    try {
        foo_call_back([] { throw std::runtime_error("thrown"); });
    } catch (const std::exception &error) {
        puts(error.what());
    }
    go_on();
}

static void by_longjmp() {
    if (!setjmp(landing))
        foo_call_back([] { longjmp(landing, 1); });
    go_on();
}

/* As a language runtime does it, with no help from libc. */
static void by_own_jump() {
    if (!__builtin_setjmp(builtin_landing))
        foo_call_back([] { __builtin_longjmp(builtin_landing, 1); });
    foo_leak();
    go_on();
}

/* The same, and the thread's next work is deeper in its stack than the call was. */
static void by_own_jump_and_deeper() {
    if (!__builtin_setjmp(builtin_landing))
        foo_call_back([] { __builtin_longjmp(builtin_landing, 1); });
    go_on();
}

static void within_the_call() {
    foo_call_back([] {
        if (!setjmp(landing))
            longjmp(landing, 1);
        try {
            throw 1;
        } catch (int) {
        }
    });
    go_on();
}

static void by_cancellation() {
    pthread_t thread = start([](void *) -> void * {
        struct Unwound {
            ~Unwound() { go_on(); }
        } unwound;
        foo_call_back([] {
            pthread_cancel(pthread_self());
            pause();
        });
        return nullptr;
    });
    REQUIRE(join(thread) == PTHREAD_CANCELED);
}

int main(int, char **argv) {
    /* The first cancellation loads the unwinder, which is nothing to do with a call. */
    join(start([](void *) -> void * { pthread_exit(nullptr); }));
    std::string way = argv[1];
    for (int i = 0; i < 100; i++)
        (way == "exception"      ? by_exception
         : way == "longjmp"      ? by_longjmp
         : way == "own_jump"     ? by_own_jump
         : way == "and_deeper"   ? by_own_jump_and_deeper
         : way == "cancellation" ? by_cancellation
                                 : within_the_call)();
}
