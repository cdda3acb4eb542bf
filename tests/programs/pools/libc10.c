/* PyTorch's libc10, as far as its pool reports to it. */
#include <stddef.h>

#ifndef REPORT
#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#endif

void report(void *block, long size, size_t in_use, size_t reserved, short device) __asm__(REPORT);

#ifndef DECLARATION_ONLY
void report(void *block, long size, size_t in_use, size_t reserved, short device) {
    __asm__ volatile("" : : "r"(block), "r"(size), "r"(in_use), "r"(reserved), "r"(device));
}
#endif
