/* What the stand-in driver's files share. */
#pragma once
#include <cuda.h>

/* The address range that the driver must have for itself, where the real one has it. */
#define DEVICE_BASE 0x200000000ull
#define DEVICE_SIZE (1ull << 30)

enum kind { EVENT, STREAM, DEVICE, MANAGED, PINNED, POOLED, PHYSICAL, RESERVATION };

/* Anything that the driver hands out, apart from contexts. */
struct object {
    struct object *next;
    enum kind kind;
    CUcontext context; /* Null for what outlives its context. */
    uint64_t value;    /* The handle or address that the caller holds. */
    size_t size;
    void *parts[2];
};

CUcontext current_context(void);
void set_current_context(CUcontext context);
void destroy_objects_of(CUcontext context);
