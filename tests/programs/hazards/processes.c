/* The ways to make, replace and move a process. */
#include "actors.h"
#include "cycles.h"
#include <dlfcn.h>
#include <spawn.h>
#include <stdatomic.h>

#define SELF "./processes"
static char *const LEAK_30[] = {SELF, "leak:30", NULL};

CYCLE(leak) { foo_leak(); }

static atomic_bool done;
static void *churn(void *unused) {
    while (!done) {
        foo_churn(50);
        free(foo_give(64));
    }
    return unused;
}

CYCLE(fork_among_threads) {
    pthread_t threads[] = {start(churn), start(churn), start(churn)};
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            leak_times(30);
            exit(0);
        }
        reap(child);
    }
    done = 1;
    for (int i = 0; i < 3; i++)
        join(threads[i]);
}

static pid_t forked;
static void fork_now(void) { forked = fork(); }

CYCLE(fork_in_call) {
    foo_call_back(fork_now);
    if (forked == 0) {
        leak_times(30);
        exit(0);
    }
    reap(forked);
}

/* It runs no pthread_atfork handler. */
CYCLE(bare_fork) {
    pid_t (*bare)(void) = dlsym(RTLD_DEFAULT, "_Fork");
    pid_t child = (bare ? bare : fork)();
    if (child == 0) {
        leak_times(30);
        exit(0);
    }
    reap(child);
}

CYCLE(child_frees) {
    void *block = foo_give(500);
    pid_t child = fork();
    if (child == 0) {
        free(block);
        exit(0);
    }
    reap(child);
}

CYCLE(vfork_exec) {
    pid_t child = vfork();
    if (child == 0) {
        execv(SELF, LEAK_30);
        _exit(1);
    }
    reap(child);
}

/* A common mistake after a failed exec. It uses up the parent's exit handlers. */
CYCLE(vfork_exit) {
    pid_t child = vfork();
    if (child == 0)
        exit(0);
    reap(child);
}

CYCLE(vfork_in_call) { foo_call_back(vfork_exec); }

CYCLE(spawn) {
    pid_t child;
    OK(posix_spawn(&child, SELF, NULL, NULL, LEAK_30, environ));
    reap(child);
}

CYCLE(shell) { OK(system(SELF " leak:30")); }
CYCLE(exec) { REQUIRE(execv(SELF, LEAK_30) == 0); }
CYCLE(move) { OK(chdir("driver")); }

/* The first process waits for the daemon, whose end closes the pipe. */
CYCLE(daemonise) {
    int ends[2];
    OK(pipe(ends));
    pid_t child = fork();
    if (child == 0) {
        OK(daemon(0, 0));
        leak_times(30);
        exit(0);
    }
    OK(close(ends[1]));
    reap(child);
    OK(read(ends[0], &(char){0}, 1));
}
