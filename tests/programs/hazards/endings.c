/* The ways to end without running exit handlers. */
#include "actors.h"
#include "cycles.h"
#include <signal.h>
#include <sys/resource.h>

__attribute__((constructor)) static void dump_no_core(void) {
    OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
}

/* The site empties a thousand times, and then keeps ten. */
CYCLE(begin_to_keep_late) {
    for (volatile int i = 0; i < 1010; i++) {
        void *block = foo_give(64);
        free(i < 1000 ? block : NULL);
    }
}

CYCLE(leak) { foo_leak(); }
CYCLE(killed) { raise(SIGKILL); }
CYCLE(fault) { *(volatile int *volatile){NULL} = 1; }
CYCLE(fault_in_call) { foo_call_back(fault); }
CYCLE(aborted) { abort(); }
CYCLE(bare_exit) { _exit(3); }

CYCLE(interrupted) {
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}

static void *work(void *unused) {
    for (void *held[64] = {0};; foo_churn(10)) {
        void **slot = &held[rand() % 64];
        free(*slot);
        *slot = foo_give(1 + rand() % 500);
        foo_leak();
    }
    return unused;
}

/* Kills a child up to 20 ms after its first call. Each cycle has its own delay. */
CYCLE(kill_at_random) {
    int ends[2], status;
    OK(pipe(ends));
    pid_t child = fork();
    if (child == 0) {
        foo_leak();
        OK(close(ends[1]));
        start(work);
        work(NULL);
    }
    OK(close(ends[1]) || read(ends[0], &(char){0}, 1) || close(ends[0]));
    usleep(rand() % 20000);
    OK(kill(child, SIGKILL));
    REQUIRE(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
}
