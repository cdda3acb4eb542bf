/* The floating-point environment, errno and the signal mask are the program's own. */
#include "actors.h"
#include "cycles.h"
#include <errno.h>
#include <fenv.h>
#include <signal.h>

/* As Fortran and CFD codes do. Few Arm processors can trap, and there this does nothing. */
CYCLE(trap) { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }
CYCLE(trap_inexact) { feenableexcept(FE_INEXACT | FE_UNDERFLOW); }
CYCLE(round_up) { OK(fesetround(FE_UPWARD)); }
CYCLE(raise_a_flag) { OK(feraiseexcept(FE_UNDERFLOW)); }

static int calls;

static void keep_now_and_then(void) {
    if (++calls % 25 == 0)
        keep(1000);
}

CYCLE(leak_rarely) {
    int traps = fegetexcept(), flags = fetestexcept(FE_ALL_EXCEPT), rounding = fegetround();
    errno = EDOM;
    free(foo_give(1));
    foo_call_back(keep_now_and_then);
    REQUIRE(errno == EDOM && fegetround() == rounding);
    REQUIRE(fegetexcept() == traps && fetestexcept(FE_ALL_EXCEPT) == flags);
}

/* A stream's last write comes after every exit handler, and so after the report. */
static ssize_t print_state(void *unused __attribute__((unused)), const char *text, size_t length) {
    int flags = fetestexcept(FE_ALL_EXCEPT);
    dprintf(1, "%c traps %d, flags %d, rounding %d\n", *text, fegetexcept(), flags, fegetround());
    return length;
}

CYCLE(print_at_the_very_end) {
    REQUIRE(fputc('>', fopencookie(NULL, "w", (cookie_io_functions_t){.write = print_state})));
}

static void do_nothing(int signal __attribute__((unused))) {}

/* As a program does that leaves its signals to one thread. */
CYCLE(block_a_signal) {
    sigset_t set;
    REQUIRE(signal(SIGINT, do_nothing) != SIG_ERR);
    OK(sigemptyset(&set) || sigaddset(&set, SIGINT) || sigprocmask(SIG_BLOCK, &set, NULL));
}

CYCLE(leak) { foo_leak(); }

static void leak_in_handler(int signal __attribute__((unused))) { foo_leak(); }

/* Not even its own signal is blocked in this handler. */
CYCLE(leak_from_a_handler) {
    struct sigaction action = {.sa_handler = leak_in_handler, .sa_flags = SA_NODEFER};
    OK(sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1));
}
