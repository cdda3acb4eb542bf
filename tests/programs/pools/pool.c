/* A caching pool for one thread at a time, which reuses a block only for its own size. With REPORTS it tells
   libc10 of each block, as PyTorch's does. */
#include "require.h"
#include <cuda_runtime.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

#ifdef REPORTS
#define DECLARATION_ONLY
#include "libc10.c"
#else
#define report(...)
#endif

enum { SMALL = 512, SEGMENT = 2 << 20, MOST_FREE = 4096, CUDA_DEVICE_0 = 1, XPU_DEVICE_0 = 12 };

#ifdef ON_XPU
#define DEVICE_0 XPU_DEVICE_0
#else
#define DEVICE_0 CUDA_DEVICE_0
#endif

static struct {
    char *block;
    long size;
} spare[MOST_FREE];
static int spares, is_off;
static char *segment;
static long in_use, reserved, left_in_segment;

/* Only the runtime of capturing_runtime.c has these. */
__attribute__((weak)) int cudaStreamBeginCapture(void *, int), cudaStreamEndCapture(void *, void **);
__attribute__((weak)) int cudaThreadExchangeStreamCaptureMode(int *);
/* From sycl.c. */
void *malloc_device(size_t size);

static int is_capturing;

__attribute__((unused)) static void relax_capture_mode(void) {
    if (is_capturing)
        OK(cudaThreadExchangeStreamCaptureMode(&(int){2}));
}

static char *reserve(long size) {
    void *block;
#ifdef ON_XPU
    block = malloc_device(size);
#else
    relax_capture_mode();
    OK(cudaMalloc(&block, size));
    relax_capture_mode();
#endif
    reserved += size;
    return block;
}

static char *find(long size) {
    for (int i = 0; i < spares; i++)
        if (spare[i].size == size) {
            char *block = spare[i].block;
            spare[i] = spare[--spares];
            return block;
        }
    if (size > SMALL || is_off)
        return reserve(size);
    if (left_in_segment == 0)
        segment = reserve(left_in_segment = SEGMENT);
    return segment + (left_in_segment -= SMALL);
}

void *allocate(long size) {
    size = size < SMALL ? SMALL : size;
    void *block = find(size);
    in_use += size;
    report(block, size, in_use, reserved, DEVICE_0);
    OK(cudaDeviceSynchronize()); /* The kernel that fills it. */
    return block;
}

void release(void *block, long size) {
    size = size < SMALL ? SMALL : size;
    in_use -= size;
    report(block, -size, in_use, reserved, DEVICE_0);
    if (is_off) {
        OK(cudaFree(block));
        return;
    }
    REQUIRE(spares < MOST_FREE);
    spare[spares].block = block;
    spare[spares++].size = size;
}

void empty_cache(void) {
    while (spares > 0) {
        reserved -= spare[--spares].size;
        OK(cudaFree(spare[spares].block));
    }
}

/* A capture has a pool of its own, which only one that worked can give back. */
void capture(long size, int fails) {
    OK(cudaStreamBeginCapture(NULL, 0));
    is_capturing = 1;
    release(allocate(size), size);
    is_capturing = 0;
    REQUIRE(cudaStreamEndCapture(NULL, &(void *){0}) != 0);
    spares -= fails;
}

long memory_allocated(void) { return in_use; }
void turn_off(void) { is_off = 1; }

enum { LAYERS = 40, GRADIENT = 4096 };
static sem_t asked, done;
static void *gradients[LAYERS];
static int is_accumulating;

static void *run_backward_passes(void *unused) {
    prctl(PR_SET_NAME, "pt_autograd_0");
    for (; !sem_wait(&asked); sem_post(&done))
        for (int layer = 0; layer < LAYERS; layer++) {
            void *gradient = allocate(GRADIENT);
            if (is_accumulating)
                release(gradient, GRADIENT);
            else
                gradients[layer] = gradient;
        }
    return unused;
}

/* Makes a gradient for each layer on a thread of its own, as PyTorch does. */
void backward(void) {
    static pthread_t engine;
    if (!engine)
        OK(sem_init(&asked, 0, 0) || sem_init(&done, 0, 0) ||
           pthread_create(&engine, NULL, run_backward_passes, NULL));
    OK(sem_post(&asked) || sem_wait(&done));
}

/* A pass that adds to the gradients that there are. */
void accumulate(void) {
    is_accumulating = 1;
    backward();
    is_accumulating = 0;
}

void zero_grad(void) {
    for (int layer = 0; layer < LAYERS; layer++) release(gradients[layer], GRADIENT);
}
