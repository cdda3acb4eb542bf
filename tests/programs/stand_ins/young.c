/* Cycles on the stand-in CUDA runtime whose objects mostly die young. Each kind has one call site. */
#include "cycles.h"
#include <cuda_runtime.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static __attribute__((noinline)) void *new_memory(size_t bytes) {
    void *memory;
    OK(cudaMalloc(&memory, bytes));
    return memory;
}

static __attribute__((noinline)) cudaEvent_t new_event(void) {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    return event;
}

static void run_threads(int count, void *(*work)(void *), void *argument) {
    pthread_t threads[64];
    for (int i = 0; i < count; i++) OK(pthread_create(&threads[i], NULL, work, argument));
    for (int i = 0; i < count; i++) OK(pthread_join(threads[i], NULL));
}

CYCLE(use) { OK(cudaFree(new_memory(1000)) || cudaEventDestroy(new_event())); }
CYCLE(forget) { REQUIRE(new_memory(3000) && new_event()); }
CYCLE(reset) { OK(cudaDeviceReset()); }
CYCLE(die) { raise(SIGKILL); }

CYCLE(use_and_rarely_forget) {
    static int calls;
    ++calls % 500 ? use() : forget();
}

CYCLE(forget_and_reset) {
    forget();
    reset();
}

/* Pinned memory's function refuses the device's. */
CYCLE(free_wrongly) { REQUIRE(cudaFreeHost(new_memory(3000)) != cudaSuccess); }

CYCLE(free_wrongly_and_rightly) {
    void *memory = new_memory(3000);
    REQUIRE(cudaFreeHost(memory) != cudaSuccess);
    OK(cudaFree(memory));
}

static void *free_there(void *memory) {
    OK(cudaFree(memory));
    return NULL;
}

CYCLE(free_on_another_thread) { run_threads(1, free_there, new_memory(1000)); }

/* Each frees what another has just made, and keeps every hundredth if it is to leak. */
static void *swap_memory(void *leaks) {
    static void *latest;
    for (int i = 1; i <= 10000; i++) {
        void *memory = new_memory(1000);
        if (!leaks || i % 100) OK(cudaFree(__atomic_exchange_n(&latest, memory, __ATOMIC_ACQ_REL)));
    }
    OK(cudaFree(__atomic_exchange_n(&latest, NULL, __ATOMIC_ACQ_REL)));
    return NULL;
}

CYCLE(swap_on_8_threads) { run_threads(8, swap_memory, NULL); }
CYCLE(swap_and_leak_on_8_threads) { run_threads(8, swap_memory, ""); }

static void *forget_many(void *unused) {
    for (int i = 0; i < 2000; i++) new_event();
    return unused;
}

CYCLE(forget_on_64_threads) { run_threads(64, forget_many, NULL); }

static void *hold_and_wait(void *ready) {
    for (int i = 0; i < 1000; i++) use();
    for (int i = 0; i < 3; i++) forget();
    sem_post(ready);
    for (;;) pause();
    return NULL;
}

CYCLE(leave_a_thread_holding) {
    static sem_t ready;
    OK(sem_init(&ready, 0, 0) || pthread_create(&(pthread_t){0}, NULL, hold_and_wait, &ready));
    OK(sem_wait(&ready));
}
