// Classes with the names and virtual functions of XLA's pool, and an event for each array, as JAX has.
// With RENAMED, it is a release that gputrack does not know.
#include "require.h"
extern "C" {
#include <cuda.h>
}
#include <map>
#include <string>

#ifdef RENAMED
#define DeallocateRaw Deallocate
#endif

namespace tsl {
struct AllocationAttributes {};

struct SubAllocator {
    virtual void *Alloc(size_t, size_t size, size_t *received) {
        CUdeviceptr start;
        OK(cuMemAlloc_v2(&start, *received = size));
        return reinterpret_cast<void *>(start);
    }
    virtual void Free(void *start, size_t) { OK(cuMemFree_v2(reinterpret_cast<CUdeviceptr>(start))); }
};

struct BFCAllocator {
    BFCAllocator(SubAllocator *source, const char *name) : source(source), name(name) {}
    virtual std::string Name() { return name; }
    virtual size_t AllocatedSize(const void *block) const { return sizes.at(block); }
    virtual void *AllocateRaw(size_t, size_t size, const AllocationAttributes &) {
        if (!next)
            next = static_cast<char *>(source->Alloc(256, 384 << 20, &reserved));
        size = (size + 255) / 256 * 256;
        in_use += sizes[next] = size;
        return (next += size) - size;
    }
    virtual void DeallocateRaw(void *block) {
        in_use -= sizes.at(block);
        sizes.erase(block);
    }

    SubAllocator *source;
    std::string name;
    std::map<const void *, size_t> sizes;
    char *next = nullptr;
    size_t in_use = 0, reserved = 0;
};
} // namespace tsl

static tsl::BFCAllocator *volatile device, *volatile host;

struct Array {
    void *block;
    CUevent ready;
    char shape[24000];
};

extern "C" {
void start() {
    CUcontext context;
    OK(cuInit(0) || cuCtxCreate_v2(&context, 0, 0));
    device = new tsl::BFCAllocator(new tsl::SubAllocator, "GPU_2_bfc");
    host = new tsl::BFCAllocator(new tsl::SubAllocator, "xla_gpu_host_bfc");
}

Array *execute(size_t size) {
    host->DeallocateRaw(host->AllocateRaw(256, 256, {}));
    auto *array = new Array{device->AllocateRaw(256, size, {}), nullptr, {}};
    OK(cuEventCreate(&array->ready, 0) || cuCtxSynchronize());
    return array;
}

void drop(Array *array) {
    OK(cuEventDestroy_v2(array->ready));
    device->DeallocateRaw(array->block);
    delete array;
}

size_t bytes_in_use() { return device->in_use; }
}
