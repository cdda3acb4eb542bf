/* Calls that have allocated nothing so far, and what can happen in the middle of one. */
#include "actors.h"
#include <csetjmp>
#include <cstring>

static jmp_buf landing;
static void *builtin_landing[5];
static pthread_barrier_t all_started;
static pid_t forked;

static void idle() {
    for (int i = 0; i < 1000; i++)
        foo_only_call_back([] {});
}

static void by_exception() {
    /* It is made beforehand, so that nothing is allocated in the call. */
    try {
        throw 1;
    } catch (int) {
        try {
            foo_only_call_back([] { throw; });
        } catch (int) {
        }
    }
}

static void by_longjmp() {
    if (!setjmp(landing))
        foo_only_call_back([] { longjmp(landing, 1); });
}

static void by_own_jump() {
    if (!__builtin_setjmp(builtin_landing))
        foo_only_call_back([] { __builtin_longjmp(builtin_landing, 1); });
    foo_churn(0);
}

static void by_nesting() {
    foo_only_call_back([] { foo_only_call_back([] { foo_churn(0); }); });
}

static void by_forking() {
    foo_only_call_back([] { forked = fork(); });
    if (forked == 0) {
        idle();
        _exit(0);
    }
    reap(forked);
}

/* Deeper than the call ever was, so the stack pointer alone says "inside". */
__attribute__((noinline)) static void go_on() {
    volatile char depth[8192];
    depth[0] = 0;
    keep(1000 + depth[0]);
    foo_leak();
}

/* More threads than the ledger has stripes. */
static void crowd() {
    pthread_t threads[100];
    OK(pthread_barrier_init(&all_started, nullptr, 100));
    for (pthread_t &thread : threads)
        thread = start([](void *) -> void * {
            foo_leak();
            pthread_barrier_wait(&all_started);
            for (int i = 0; i < 50; i++)
                idle();
            return nullptr;
        });
    for (pthread_t thread : threads)
        join(thread);
}

int main(int, char **argv) {
    auto is = [&](const char *way) { return strcmp(argv[1], way) == 0; };
    idle();
    if (is("crowd"))
        return crowd(), 0;
    for (int i = 0; i < 10; i++) {
        (is("exception")  ? by_exception
         : is("longjmp")  ? by_longjmp
         : is("own_jump") ? by_own_jump
         : is("fork")     ? by_forking
                          : by_nesting)();
        go_on();
    }
}
