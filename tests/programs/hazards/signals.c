/* Signal handlers that run inside calls, and inside the shim. */
#include "actors.h"
#include "cycles.h"
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;
static sigjmp_buf landing;

static void handle(int signal, void (*handler)(int), int flags) {
    OK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

static void set_timer(long microseconds) {
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL));
}

static void leak_in_handler(int signal __attribute__((unused))) { foo_leak(); }
static void jump(int signal) { siglongjmp(landing, signal); }
static void interrupt(void) { OK(raise(SIGUSR1)); }

CYCLE(leak) { foo_leak(); }

CYCLE(on_another_stack) {
    static char stack[128 << 10];
    OK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    handle(SIGUSR1, leak_in_handler, SA_ONSTACK);
    interrupt();
}

static void count(int signal __attribute__((unused))) {
    close(dup(0));
    handled++;
}

CYCLE(inside_a_call) {
    char stack[128 << 10];
    OK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    handle(SIGUSR1, count, SA_ONSTACK);
    foo_call_back(interrupt);
    OK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

CYCLE(jump_out_of_a_call) {
    handle(SIGUSR1, jump, 0);
    if (!sigsetjmp(landing, 1))
        foo_call_back(interrupt);
    keep(1000);
}

/* The rest spend most of their time in the shim, so that is where most signals land. */
static void storm(void (*handler)(int)) {
    foo_churn(0);
    handle(SIGALRM, handler, SA_RESTART);
    if (sigsetjmp(landing, 1))
        handled++;
    for (set_timer(500); handled < 300;)
        foo_churn(0);
    signal(SIGALRM, SIG_IGN);
    set_timer(0);
}

static void call(int signal __attribute__((unused))) {
    foo_churn(0);
    handled++;
}

static void leave(int signal) { exit(signal); }

CYCLE(storm_of_signals) { storm(count); }
CYCLE(storm_of_calls) { storm(call); }
CYCLE(storm_of_jumps) { storm(jump); }
CYCLE(exit_from_handler) { storm(leave); }

static sem_t suspended, resumed;

static void suspend(int signal __attribute__((unused))) {
    sem_post(&suspended);
    sem_wait(&resumed);
}

static void *give_for_ever(void *unused) {
    static void *held[1000];
    for (long i = 0;; i++) {
        free(held[i % 1000]);
        held[i % 1000] = foo_give(64);
        if (i == 1000)
            sem_post(&suspended);
    }
    return unused;
}

/* As a garbage collector does, which runs finalizers before it lets the other threads go on. */
CYCLE(stop_the_world) {
    handle(SIGUSR1, suspend, 0);
    pthread_t thread = start(give_for_ever);
    OK(sem_wait(&suspended));
    for (int i = 0; i < 300; i++) {
        OK(usleep(100) || pthread_kill(thread, SIGUSR1) || sem_wait(&suspended));
        free(foo_give(64));
        OK(sem_post(&resumed));
    }
}

/* Nothing about signals is changed by a first call. */
CYCLE(print_dispositions) {
    sigset_t blocked;
    OK(sigprocmask(SIG_BLOCK, NULL, &blocked));
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        struct sigaction action = {0};
        sigaction(signal, NULL, &action);
        printf("%d %d %d\n", signal, sigismember(&blocked, signal), action.sa_handler == SIG_DFL);
    }
}
