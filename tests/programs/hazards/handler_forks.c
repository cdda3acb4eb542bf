/* A signal handler forks, and the child returns into whatever was interrupted: mostly the shim. */
#include "actors.h"
#include "cycles.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

enum { HELD = 500 };

static pid_t (*bare_fork)(void);
static volatile sig_atomic_t child = -1;
static atomic_bool started;

static void fork_now(int signal __attribute__((unused))) { child = bare_fork(); }

/* Blocks that are recorded and freed, and ones that are resized, so that locks are often held. */
static void work(void) {
    static __thread void *held[HELD];
    static __thread int next;
    void **block = &held[next++ % HELD];
    if (next % 3 == 0 && *block) {
        *block = realloc(*block, 64);
        return;
    }
    free(*block);
    *block = foo_give(64);
}

static void *call_for_ever(void *unused) {
    /* It keeps out of malloc, whose locks `_Fork` leaves as they are. */
    for (;; started = 1)
        foo_churn(0);
    return unused;
}

static void fork_in_a_handler(void (*in_child)(void)) {
    bare_fork = bare_fork ? bare_fork : dlsym(RTLD_DEFAULT, "_Fork");
    REQUIRE(bare_fork && signal(SIGALRM, fork_now) != SIG_ERR);
    child = -1;
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 100 + rand() % 100}}, NULL));
    while (child < 0)
        work();
    if (child == 0)
        in_child();
    reap(child);
    foo_leak();
}

static void work_and_go(void) {
    for (int i = 0; i < HELD; i++)
        free(malloc(64));
    _exit(0);
}

static void leak_and_report(void) {
    leak_times(30);
    exit(0);
}

CYCLE(fork_and_go) { fork_in_a_handler(work_and_go); }
CYCLE(fork_and_leak) { fork_in_a_handler(leak_and_report); }

CYCLE(second_thread) {
    sigset_t all, before;
    OK(sigfillset(&all) || pthread_sigmask(SIG_BLOCK, &all, &before));
    for (start(call_for_ever); !started;)
        sched_yield();
    OK(pthread_sigmask(SIG_SETMASK, &before, NULL));
}
