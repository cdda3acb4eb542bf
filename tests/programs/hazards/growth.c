/* Work that makes the ledger grow, and ways to end in the middle of it. */
#include "actors.h"
#include "cycles.h"
#include <grp.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

/* Each height of the stack is another call path. */
static void keep_at_new_height(void) {
    static int height;
    volatile char gap[16 * ++height];
    gap[0] = 0;
    keep(16 + gap[0]);
}

CYCLE(new_path) { foo_call_back(keep_at_new_height); }
CYCLE(leak) { foo_leak(); }

static void *make_a_million_paths(void *unused) {
    for (int i = 0; i < 1000000; i++)
        new_path();
    return unused;
}

CYCLE(a_million_paths) {
    pthread_attr_t large_stack;
    OK(pthread_attr_init(&large_stack) || pthread_attr_setstacksize(&large_stack, 32 << 20));
    OK(pthread_setattr_default_np(&large_stack));
    join(start(make_a_million_paths));
}

CYCLE(bare_exit) { _exit(0); }
CYCLE(killed) { raise(SIGKILL); }

CYCLE(small_worker) {
    pid_t child = fork();
    if (child == 0) {
        leak_times(30);
        _exit(0);
    }
    reap(child);
}

/* The timer kills it soon after some of its first calls, while every table is growing. */
CYCLE(doomed_worker) {
    long nanoseconds = 1 + rand() % 1000000, calls = rand() % 1000;
    pid_t child = fork();
    if (child == 0) {
        timer_t timer;
        foo_leak();
        while (calls--)
            new_path();
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
        OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
        OK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL));
        for (int i = 0; i < 200000; i++)
            new_path();
        pause();
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
}

CYCLE(no_larger_files) { OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){400 << 10, 400 << 10})); }

CYCLE(become_nobody) { OK(setgroups(0, NULL) || setgid(65534) || setuid(65534)); }
CYCLE(exec_and_leak) { OK(execl("/proc/self/exe", "growth", "leak:100", NULL)); }
