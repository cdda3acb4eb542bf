/* The stand-in driver's events, streams and memory. Freed addresses and handles are used again.
 *
 * An event takes 552 B in 3 blocks, as on a real driver; every other object takes one block. */
#include "driver.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KIND(kind) (1u << (kind))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Sorted by value up to the end of the device's range, for find_room. The rest follow, newest first. */
static struct object *objects;

/* The lowest free device address with room for `size` bytes, or 0. */
static uint64_t find_room(size_t size) {
    uint64_t start = DEVICE_BASE, end = DEVICE_BASE + DEVICE_SIZE;
    for (struct object *object = objects; object && object->value < end; object = object->next) {
        if (object->value < start)
            continue;
        if (object->value - start >= size)
            break;
        start = (object->value + object->size + 511) & ~511ull;
    }
    return size <= end - start ? start : 0;
}

static uint64_t place(struct object *object) {
    switch (object->kind) {
    case EVENT:
        object->parts[0] = malloc(472);
        object->parts[1] = malloc(552 - 472 - sizeof *object);
        return (uintptr_t)object;
    case STREAM:
    case PHYSICAL:
        return (uintptr_t)object;
    case MANAGED:
    case PINNED: {
        void *pages =
            mmap(NULL, object->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return pages == MAP_FAILED ? 0 : (uintptr_t)pages;
    }
    default:
        return find_room(object->size);
    }
}

/* Writes the 64-bit handle or address to `out`, and nothing on failure. */
static CUresult create(enum kind kind, size_t size, void *out) {
    int outlives_context = kind == POOLED || kind == PHYSICAL || kind == RESERVATION;
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct object *object = malloc(sizeof *object);
    *object = (struct object){
        .kind = kind, .size = size, .context = outlives_context ? NULL : current_context()};

    pthread_mutex_lock(&lock);
    uint64_t value = object->value = place(object);
    if (value) {
        struct object **link = &objects;
        while (*link && (*link)->value < value && (*link)->value < DEVICE_BASE + DEVICE_SIZE)
            link = &(*link)->next;
        object->next = *link;
        *link = object;
        __builtin_memcpy(out, &value, sizeof value);
    } else {
        free(object);
    }
    pthread_mutex_unlock(&lock);
    return value ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void unlink_and_free(struct object **link) {
    struct object *object = *link;
    *link = object->next;
    if (object->kind == MANAGED || object->kind == PINNED)
        munmap((void *)(uintptr_t)object->value, object->size);
    free(object->parts[0]);
    free(object->parts[1]);
    free(object);
}

static CUresult destroy(unsigned kinds, uint64_t value) {
    pthread_mutex_lock(&lock);
    struct object **link = &objects;
    while (*link && !((*link)->value == value && kinds & KIND((*link)->kind)))
        link = &(*link)->next;
    CUresult result = *link ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    if (*link)
        unlink_and_free(link);
    pthread_mutex_unlock(&lock);
    return result;
}

void destroy_objects_of(CUcontext context) {
    pthread_mutex_lock(&lock);
    for (struct object **link = &objects; *link;) {
        if ((*link)->context == context)
            unlink_and_free(link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&lock);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) { return create(EVENT, 1, event); }
CUresult cuEventDestroy_v2(CUevent event) { return destroy(KIND(EVENT), (uintptr_t)event); }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { return create(STREAM, 1, stream); }
CUresult cuStreamDestroy_v2(CUstream stream) { return destroy(KIND(STREAM), (uintptr_t)stream); }

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) { return create(DEVICE, size, address); }

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    return create(MANAGED, size, address);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    return create(POOLED, size, address);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    return destroy(KIND(DEVICE) | KIND(MANAGED) | KIND(POOLED), address);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) { return cuMemFree_v2(address); }
CUresult cuMemAllocHost_v2(void **address, size_t size) { return create(PINNED, size, address); }
CUresult cuMemFreeHost(void *address) { return destroy(KIND(PINNED), (uintptr_t)address); }

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    return create(PHYSICAL, size, handle);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return destroy(KIND(PHYSICAL), handle);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    return create(RESERVATION, size, address);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    return destroy(KIND(RESERVATION), address);
}

/* There is no memory behind device addresses, so mapping only checks the range. */
static CUresult check_range(CUdeviceptr address, size_t size) {
    int inside = address >= DEVICE_BASE && address + size <= DEVICE_BASE + DEVICE_SIZE;
    return inside ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    return check_range(address, size);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) { return check_range(address, size); }
