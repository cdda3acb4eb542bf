/* The stand-in driver's start-up and contexts.
 *
 * cuInit needs a fixed address range and keeps 152 B once. The first context keeps 2 MiB once,
 * opens a descriptor and starts two threads that never end. */
#include "driver.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

struct CUctx_st {
    char state[4096];
};

static struct CUctx_st primary;
static int primary_retains;

static void *device_table;
static void *volatile kernel_images[64];
static int interrupts;
static sem_t worker_ready;

static void reserve_addresses(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *range = mmap((void *)DEVICE_BASE, DEVICE_SIZE, PROT_NONE, flags, -1, 0);
    if (range == (void *)DEVICE_BASE)
        device_table = calloc(1, 152);
    else if (range != MAP_FAILED)
        munmap(range, DEVICE_SIZE);
}

CUresult cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, reserve_addresses);
    return device_table ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    *version = 12000;
    return CUDA_SUCCESS;
}

static void *wait_for_interrupts(void *unused) {
    eventfd_t *volatile count = malloc(4096);
    sem_post(&worker_ready);
    for (;;)
        eventfd_read(interrupts, count);
    return unused;
}

static void start_device(void) {
    for (int i = 0; i < 64; i++)
        kernel_images[i] = malloc(32 << 10);
    interrupts = eventfd(0, EFD_CLOEXEC);
    sem_init(&worker_ready, 0, 0);
    for (int i = 0; i < 2; i++) {
        pthread_t worker;
        if (pthread_create(&worker, NULL, wait_for_interrupts, NULL) == 0) {
            pthread_detach(worker);
            sem_wait(&worker_ready);
        }
    }
}

static CUresult open_device(CUdevice device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!device_table || device != 0)
        return CUDA_ERROR_NO_DEVICE;
    pthread_once(&once, start_device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CUresult result = open_device(device);
    if (result == CUDA_SUCCESS) {
        __atomic_add_fetch(&primary_retains, 1, __ATOMIC_SEQ_CST);
        *context = &primary;
    }
    return result;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    CUresult result = open_device(device);
    if (result == CUDA_SUCCESS)
        destroy_objects_of(&primary);
    return result;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    if (__atomic_sub_fetch(&primary_retains, 1, __ATOMIC_SEQ_CST) > 0)
        return CUDA_SUCCESS;
    return cuDevicePrimaryCtxReset_v2(device);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    CUresult result = open_device(device);
    if (result == CUDA_SUCCESS) {
        *context = malloc(sizeof **context);
        set_current_context(*context);
    }
    return result;
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    if (!context || context == &primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    destroy_objects_of(context);
    if (current_context() == context)
        set_current_context(NULL);
    free(context);
    return CUDA_SUCCESS;
}
