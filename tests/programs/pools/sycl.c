/* SYCL's layers, each built as its own library: libsycl by default, the Unified Runtime with
 * -DUNIFIED_RUNTIME, and Level Zero with -DLEVEL_ZERO. With -DDIRECT, libsycl calls Level Zero. */
#include "require.h"
#include <stdint.h>

int urUSMDeviceAlloc(void *context, void *device, void *about, void *pool, size_t size, void **);
int zeMemAllocDevice(void *context, void *about, size_t size, size_t align, void *device, void **);

#if defined(LEVEL_ZERO)
int zeMemAllocDevice(void *context, void *about, size_t size, size_t align, void *device, void **to) {
    static uintptr_t next = 0x600000000000;
    *to = (void *)(next += size);
    return context || about || align || device;
}
#elif defined(UNIFIED_RUNTIME)
int urUSMDeviceAlloc(void *context, void *device, void *about, void *pool, size_t size, void **to) {
    return zeMemAllocDevice(context, about, size, 0, device, to) || pool;
}
#else
void *malloc_device(size_t size) {
    void *block;
#ifdef DIRECT
    OK(zeMemAllocDevice(NULL, NULL, size, 0, NULL, &block));
#else
    OK(urUSMDeviceAlloc(NULL, NULL, NULL, NULL, size, &block));
#endif
    return block;
}
#endif
