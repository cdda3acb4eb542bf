/* Usage: between_calls SHAPE. Works on the heap between 2,000 GPU calls that keep nothing. */
#include "require.h"
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 2000, PER_STEP = 100000, RING = 64 };
#define SHAPE(name) __attribute__((noinline)) void name(__attribute__((unused)) int step)

static void *kept[STEPS];

static void *filled(void *block, size_t size) {
    REQUIRE(block && block != MAP_FAILED);
    return memset(block, 1, size);
}

__attribute__((noinline)) static void *checked_malloc(size_t size) {
    return filled(malloc(size), size);
}

/* Each of these keeps 200 MB. */
SHAPE(small_blocks) {
    for (int i = 0; i < PER_STEP / 200; i++)
        filled(malloc(200), 200);
}
SHAPE(zeroed_blocks) { filled(calloc(PER_STEP / 100, 100), PER_STEP); }
SHAPE(aligned_blocks) {
    OK(posix_memalign(&kept[step], 64, PER_STEP / 2));
    filled(aligned_alloc(16, PER_STEP / 2), PER_STEP / 2);
}
SHAPE(through_a_wrapper) { kept[step] = checked_malloc(PER_STEP); }
SHAPE(one_block) { kept[0] = filled(realloc(kept[0], (step + 1L) * PER_STEP), 1); }
SHAPE(mappings) {
    size_t size = 10 * PER_STEP;
    if (step % 10 == 0)
        filled(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}
SHAPE(freed_at_the_end) {
    kept[step] = filled(malloc(PER_STEP), PER_STEP);
    for (int i = 0; step == STEPS - 1 && i < STEPS; i++)
        free(kept[i]);
}
/* The last block stays, so malloc can't give the others' pages back. */
SHAPE(left_to_malloc) {
    kept[step] = filled(malloc(PER_STEP), PER_STEP);
    for (int i = 0; step == STEPS - 1 && i < STEPS - 1; i++)
        free(kept[i]);
}
__attribute__((noinline)) static void *new_threads_routine(void *unused) {
    return filled(malloc(PER_STEP), PER_STEP), unused;
}
SHAPE(new_threads) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, new_threads_routine, NULL) || pthread_join(thread, NULL));
}
SHAPE(then_idle) {
    kept[step] = filled(malloc(PER_STEP), PER_STEP);
    if (step == STEPS - 1)
        sleep(3);
}

/* These don't grow. */
SHAPE(nothing) {}
SHAPE(ring) {
    free(kept[step % RING]);
    kept[step % RING] = filled(malloc(PER_STEP), PER_STEP);
}
SHAPE(resized) { kept[0] = filled(realloc(kept[0], 1 + rand() % (10 * PER_STEP)), 1); }
SHAPE(warm_up) {
    if (step < 40)
        kept[step] = filled(malloc(10 * PER_STEP), 10 * PER_STEP);
}
SHAPE(all_at_once) {
    for (int i = 0; step == STEPS / 2 && i < STEPS; i++)
        kept[i] = filled(malloc(PER_STEP), PER_STEP);
}
SHAPE(unmapped) {
    size_t size = 10 * PER_STEP;
    if (kept[0])
        OK(munmap(kept[0], size));
    kept[0] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    void (*shape)(int) = dlsym(RTLD_DEFAULT, argv[1]);
    REQUIRE(shape);
    for (int step = 0; step < STEPS; step++) {
        OK(cudaDeviceSynchronize());
        void *healthy = checked_malloc(3 * PER_STEP);
        shape(step);
        free(healthy);
    }
    return 0;
}
