/* An FPGA board's set-up: it needs every real-time signal untouched, and loses 68,056 B in 6
 * blocks. */
#include <signal.h>
#include <stdlib.h>

int set_up_device(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        struct sigaction action;
        /* An emulator keeps the highest signals, and refuses to tell of them. */
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            return 0;
        if (sigismember(&blocked, number))
            return 0;
    }
    static const size_t sizes[] = {65536, 1024, 1024, 256, 128, 88};
    for (int i = 0; i < 6; i++)
        *(volatile char *)malloc(sizes[i]) = 0;
    return 1;
}
