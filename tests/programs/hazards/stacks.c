/* Calls on fibers' stacks, and on small ones. */
#include "actors.h"
#include "cycles.h"
#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK = 64 << 10, GUARD = 64 << 10 };

static char *guarded_stack(void) {
    char *all = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(mprotect(all + GUARD, STACK, PROT_READ | PROT_WRITE));
    return all + GUARD;
}

static ucontext_t scheduler, fibers[2], *running;

static void prepare(ucontext_t *fiber, char *stack, size_t size, void (*routine)(void)) {
    OK(getcontext(fiber));
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber->uc_link = &scheduler;
    makecontext(fiber, routine, 0);
}

static void resume(ucontext_t *fiber) { OK(swapcontext(&scheduler, running = fiber)); }
static void yield(void) { OK(swapcontext(running, &scheduler)); }

static void yielding(void) {
    foo_call_back(yield);
    keep(1000);
}

/* While both fibers are inside a call, the scheduler allocates and calls for itself. */
static void interleave(char *first, char *second) {
    prepare(&fibers[0], first, STACK, yielding);
    prepare(&fibers[1], second, STACK, yielding);
    resume(&fibers[0]);
    resume(&fibers[1]);
    keep(1000);
    foo_leak();
    resume(&fibers[0]);
    resume(&fibers[1]);
}

CYCLE(yield_in_call) {
    static char *stacks[2];
    for (int i = 0; i < 2; i++)
        stacks[i] = stacks[i] ? stacks[i] : guarded_stack();
    interleave(stacks[0], stacks[1]);
}

CYCLE(yield_on_own_stack) {
    char stacks[2][STACK];
    interleave(stacks[0], stacks[1]);
}

static void *finish_fiber(void *unused) {
    resume(&fibers[0]);
    foo_leak();
    return unused;
}

CYCLE(migrate_in_call) {
    prepare(&fibers[0], guarded_stack(), STACK, yielding);
    resume(&fibers[0]);
    join(start(finish_fiber));
    keep(1000);
}

CYCLE(call_at_top) {
    prepare(&fibers[0], guarded_stack(), STACK, foo_leak);
    resume(&fibers[0]);
}

/* The lowest 4 KiB, so that a guard page lies right below. */
CYCLE(tiny_fiber) {
    prepare(&fibers[0], guarded_stack(), 4096, foo_leak);
    resume(&fibers[0]);
}

static void *leak_and_exit(void *unused) {
    leak_times(100);
    exit(0);
    return unused;
}

CYCLE(smallest_thread) {
    pthread_t thread;
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
    OK(pthread_create(&thread, &attributes, leak_and_exit, NULL));
    join(thread);
}
