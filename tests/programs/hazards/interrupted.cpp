/* Threads that are ended at any instruction, which is mostly one of the shim's. */
#include "actors.h"
#include <atomic>
#include <csignal>
#include <gputrack.h>
#include <string>

static std::atomic<bool> is_running;
static std::atomic<int> unwound;

struct Unwound {
    ~Unwound() { unwound++; }
};

/* It keeps out of malloc, and the frame that it is interrupted in has nothing to clean up. */
__attribute__((noinline)) static void call_for_ever() {
    for (;; is_running = true) {
        gputrack_begin("step");
        foo_churn(0);
        gputrack_end();
    }
}

int main(int, char **argv) {
    bool by_signal = std::string(argv[1]) == "pthread_exit";
    /* The first unwinding loads the unwinder. */
    join(start([](void *) -> void * { pthread_exit(nullptr); }));
    signal(SIGUSR1, [](int) { pthread_exit(nullptr); });
    leak_times(100);
    for (int i = 0; i < 50; i++) {
        is_running = false;
        pthread_t thread = start([](void *) -> void * {
            Unwound counted;
            foo_churn(0);
            OK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr));
            call_for_ever();
            return nullptr;
        });
        while (!is_running)
            usleep(100);
        OK(by_signal ? pthread_kill(thread, SIGUSR1) : pthread_cancel(thread));
        join(thread);
    }
    printf("%d threads ran their destructors\n", unwound.load());
}
