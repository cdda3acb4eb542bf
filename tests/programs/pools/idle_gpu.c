/* Two GPUs that run nothing, as a runtime or with DRIVER as a driver: enough for a framework's real
 * allocators. idle_gpu.py adds all the other functions, which only succeed. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define GIVES(function, type, value, ...)                                                          \
    int function(type *out, ##__VA_ARGS__) { return *out = (value), 0; }
#define MAKES(function) GIVES(function, uintptr_t, take(1))

enum { DEVICES = 2, MAJOR = 8 };
static const size_t MEMORY = 4ul << 30;
/* In static TLS, or each thread would keep a block until glibc happens to drop its stack. */
static _Thread_local int current __attribute__((tls_model("initial-exec")));

/* Addresses that are never mapped, and never used twice. */
static uintptr_t take(size_t size) {
    static atomic_uintptr_t used;
    uintptr_t start = atomic_fetch_add(&used, (size + 0x1fffff) & ~0x1ffffful);
#ifdef DRIVER
    return start + (1ul << 44);
#else
    return start + (1ul << 45);
#endif
}

/* Device memory, of which each device has MEMORY. */
enum { OUT_OF_MEMORY = 2, SLOTS = 1 << 20 };
static size_t sizes[SLOTS];
static atomic_size_t in_use[DEVICES];

static int allocate(uintptr_t *start, size_t size) {
    if (size > MEMORY - in_use[current])
        return OUT_OF_MEMORY;
    *start = take(size);
    in_use[current] += sizes[(*start >> 21) % SLOTS] = size;
    return 0;
}

static int release(uintptr_t start) {
    in_use[current] -= start ? sizes[(start >> 21) % SLOTS] : 0;
    return 0;
}

/* As with a real driver, libc knows nothing of it. */
static void *pin(size_t size) {
    return (void *)syscall(SYS_mmap, 0l, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                           -1l, 0l);
}

static int attribute(int which) {
    switch (which) {
    case 1 ... 7: return 1024; /* the limits of blocks and grids */
    case 10: return 32;        /* the size of a warp */
    case 39: return 2048;      /* a multiprocessor's threads */
    case 75: return MAJOR;
    case 20: case 76: case 110: case 128: return 0;
    default: return 64;
    }
}

#ifdef DRIVER
static uintptr_t context_of(int device) { return 0x1000 + device; }
GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, DEVICES)
GIVES(cuDeviceGet, int, device, int device)
GIVES(cuDeviceGetAttribute, int, attribute(which), int which)
GIVES(cuDeviceGetName, char, 0)
GIVES(cuDeviceGetPCIBusId, char, 0)
GIVES(cuDeviceCanAccessPeer, int, 0)
GIVES(cuDeviceTotalMem_v2, size_t, MEMORY)
GIVES(cuMemGetInfo_v2, size_t, *total = MEMORY, size_t *total)
GIVES(cuMemGetAllocationGranularity, size_t, 2 << 20)
GIVES(cuDevicePrimaryCtxRetain, uintptr_t, context_of(device), int device)
GIVES(cuCtxGetCurrent, uintptr_t, context_of(current))
GIVES(cuCtxGetDevice, int, current)
int cuMemAlloc_v2(uintptr_t *start, size_t size) { return allocate(start, size); }
int cuMemFree_v2(uintptr_t start) { return release(start); }
GIVES(cuMemAddressReserve, uintptr_t, take(size), size_t size)
GIVES(cuMemAllocFromPoolAsync, uintptr_t, take(size), size_t size)
GIVES(cuMemHostAlloc, void *, pin(size), size_t size)
int cuMemCreate(uintptr_t *handle, size_t size) { return allocate(handle, size); }
int cuMemRelease(uintptr_t handle) { return release(handle); }
MAKES(cuEventCreate)
MAKES(cuStreamCreate)
MAKES(cuStreamCreateWithPriority)
MAKES(cuModuleLoadData)
MAKES(cuModuleLoadFatBinary)
MAKES(cuModuleGetFunction)
MAKES(cuDeviceGetDefaultMemPool)
int cuDevicePrimaryCtxGetState(int device, int *flags, int *on) { return *flags = 0, *on = 1, 0; }
int cuCtxSetCurrent(uintptr_t context) { return current = context & 0xff, 0; }
int cuStreamIsCapturing(void *stream, int *status) { return *status = 0; }
int cuStreamAddCallback(void *stream, void call(void *, int, void *), void *with) {
    return call(stream, 0, with), 0;
}
int cuLaunchHostFunc(void *stream, void call(void *), void *with) { return call(with), 0; }
#else
GIVES(cudaDriverGetVersion, int, 13000)
GIVES(cudaRuntimeGetVersion, int, 13000)
GIVES(cudaGetDeviceCount, int, DEVICES)
GIVES(cudaGetDevice, int, current)
GIVES(cudaDeviceGetAttribute, int, attribute(which), int which)
GIVES(cudaDeviceGetStreamPriorityRange, int, 0)
GIVES(cudaMemGetInfo, size_t, *total = MEMORY, size_t *total)
int cudaMalloc(uintptr_t *start, size_t size) { return allocate(start, size); }
int cudaFree(uintptr_t start) { return release(start); }
int cudaMallocAsync() __attribute__((alias("cudaMalloc")));
int cudaFreeAsync() __attribute__((alias("cudaFree")));
GIVES(cudaMallocHost, void *, pin(size), size_t size)
GIVES(cudaHostAlloc, void *, pin(size), size_t size)
GIVES(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int, 1)
MAKES(cudaEventCreate)
MAKES(cudaEventCreateWithFlags)
MAKES(cudaStreamCreate)
MAKES(cudaStreamCreateWithFlags)
MAKES(cudaStreamCreateWithPriority)
int cudaSetDevice(int device) { return current = device, 0; }
int cudaGetDriverEntryPointByVersion(const char *name, void **function, int version, long flags,
                                     int *status) {
    *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    return status ? *status = !*function, 0 : 0;
}
int cudaPointerGetAttributes(int *attributes) { return *attributes = 0; }
GIVES(cudaGraphInstantiateWithFlags, uintptr_t, take(1))
GIVES(cudaGraphInstantiate, uintptr_t, take(1))

/* One stream at a time can be captured, and waiting for it makes that fail. */
enum { NONE, ACTIVE, INVALIDATED, NOT_WHILE_CAPTURING = 900, CAPTURE_FAILED };
static void *captured;
static int status;
static uint64_t captures;
int cudaStreamIsCapturing(void *stream, int *out) { return *out = stream == captured ? status : NONE, 0; }
int cudaStreamGetCaptureInfo(void *stream, int *out, uint64_t *id) {
    if (id)
        *id = captures;
    return cudaStreamIsCapturing(stream, out);
}
int cudaStreamGetCaptureInfo_v2() __attribute__((alias("cudaStreamGetCaptureInfo")));
int cudaStreamBeginCapture(void *stream) { return captured = stream, captures++, status = ACTIVE, 0; }
int cudaStreamSynchronize(void *stream) {
    return stream == captured && status ? status = INVALIDATED, NOT_WHILE_CAPTURING : 0;
}
int cudaStreamEndCapture(void *stream, uintptr_t *graph) {
    *graph = status == ACTIVE ? take(1) : 0;
    return status = NONE, *graph ? 0 : CAPTURE_FAILED;
}
const char *cudaGetErrorName(int error) { return "cudaErrorUnknown"; }
const char *cudaGetErrorString(int error) { return "refused by the stand-in"; }

/* These fields of cudaDeviceProp are at the same places in CUDA 12 and 13. */
int cudaGetDeviceProperties(int *words) {
    memset(words, 0, 288);
    for (int word = 72; word < 180; word++)
        words[word] = 1024;
    memcpy(&words[72], &MEMORY, sizeof MEMORY);
    words[77] = attribute(10), words[90] = MAJOR, words[91] = 0;
    return 0;
}
int cudaGetDeviceProperties_v2(int *words) __attribute__((alias("cudaGetDeviceProperties")));
#endif
