/* Sets itself up, installs a seccomp filter that kills, and then works on. */
#include "actors.h"
#include "cycles.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), OTHERWISE(action)
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define FILTER(...)                                                                                \
    &(struct sock_fprog) {                                                                         \
        1 + sizeof((struct sock_filter[]){__VA_ARGS__}) / sizeof(struct sock_filter),              \
            (struct sock_filter[]) { LOAD(nr), __VA_ARGS__ }                                       \
    }

/* The threads wait for each other with no system call. */
static atomic_int turn;

static void *leak_when_told(void *unused) {
    free(malloc(1));
    for (turn = 1; turn != 2;) {}
    leak_times(50);
    for (turn = 3;;) {}
    return unused;
}

CYCLE(set_up) {
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    for (start(leak_when_told); turn != 1;)
        sched_yield();
}

CYCLE(leak) { foo_leak(); }

static void keep_at_new_height(void) {
    static int height;
    volatile char gap[16 * ++height];
    gap[0] = 0;
    keep(16 + gap[0]);
}

/* A thread's first calls, and enough call paths to make the ledger grow. */
CYCLE(work) {
    for (turn = 2; turn != 3;) {}
    for (int i = 0; i < 1000; i++)
        foo_call_back(keep_at_new_height);
}

/* As libseccomp installs one, for every thread. */
static void install(struct sock_fprog *filter) {
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0 && errno == EINVAL);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, filter));
}

static void forbid(int call) { install(FILTER(ON(call, KILL_PROCESS), OTHERWISE(ALLOW))); }

CYCLE(no_openat) { forbid(SYS_openat); }
CYCLE(no_ptrace) { forbid(SYS_ptrace); }

CYCLE(no_membarrier) {
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
             FILTER(ON(SYS_membarrier, KILL_PROCESS), OTHERWISE(ALLOW))));
}

/* As a service manager does it. */
CYCLE(inherit_a_filter) {
    install(FILTER(ON(SYS_membarrier, KILL_PROCESS), ON(SYS_mincore, KILL_PROCESS),
                   ON(SYS_process_vm_readv, KILL_PROCESS), OTHERWISE(ALLOW)));
    OK(execl("/proc/self/exe", "sandbox", "set_up:1", "leak:50", "work:1", NULL));
}

CYCLE(only_the_heap) {
    install(FILTER(ON(SYS_brk, ALLOW), ON(SYS_exit_group, ALLOW), OTHERWISE(KILL_PROCESS)));
}

CYCLE(only_memory) {
    install(FILTER(ON(SYS_brk, ALLOW), ON(SYS_exit_group, ALLOW), ON(SYS_mmap, ALLOW),
                   ON(SYS_munmap, ALLOW), ON(SYS_mprotect, ALLOW), ON(SYS_futex, ALLOW),
                   ON(SYS_rt_sigprocmask, ALLOW), OTHERWISE(KILL_PROCESS)));
}

/* Prints each system call that a child dies of, but for the two that it needs itself. */
CYCLE(forbid_each) {
    for (int call = 0; call <= SYS_close_range; call++) {
        if (call == SYS_brk || call == SYS_exit_group)
            continue;
        OK(fflush(stdout));
        pid_t child = fork();
        if (child == 0) {
            set_up();
            leak_times(50);
            forbid(call);
            work();
            exit(0);
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child);
        if (status != 0)
            printf("%d\n", call);
    }
}
