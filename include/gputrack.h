/* Names a stretch of a thread's work, so that gputrack can say how much is kept per request or step:
 *
 *     gputrack_begin("/explain");
 *     ...
 *     gputrack_end();
 *
 * There is nothing to link. Unless libgputrack.so is preloaded, the calls do nothing.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef GPUTRACK_H
#define GPUTRACK_H

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__)) && !defined(__CUDA_ARCH__) \
    && !defined(__HIP_DEVICE_COMPILE__)

#ifdef __cplusplus
extern "C" {
#endif

/* The name is copied. Regions nest, and an end closes the thread's innermost. */
__attribute__((weak, visibility("default"))) void gputrack_begin(const char *name);
__attribute__((weak, visibility("default"))) void gputrack_end(void);

#ifdef __cplusplus
}
#endif

/* Without -fPIC the linker settles a weak function's address as null, unless it is read from the
 * global offset table. */
#ifdef __x86_64__
#define GPUTRACK_FIND_(function, address)                                                        \
    __asm__(".weak " #function "\n\t{movq " #function "@GOTPCREL(%%rip), %0|mov %0, QWORD PTR " \
            "[rip + " #function "@GOTPCREL]}"                                                    \
            : "=r"(address))
#else
#define GPUTRACK_FIND_(function, address)                                                   \
    __asm__(".weak " #function "\n\tadrp %0, :got:" #function "\n\tldr %0, [%0, :got_lo12:" \
            #function "]"                                                                   \
            : "=r"(address))
#endif

static __inline__ void gputrack_begin_if_loaded(const char *name) {
    void (*begin)(const char *);
    GPUTRACK_FIND_(gputrack_begin, begin);
    if (begin) begin(name);
}

static __inline__ void gputrack_end_if_loaded(void) {
    void (*end)(void);
    GPUTRACK_FIND_(gputrack_end, end);
    if (end) end();
}

#define gputrack_begin gputrack_begin_if_loaded
#define gputrack_end gputrack_end_if_loaded

#else

#define gputrack_begin(name) ((void)(name))
#define gputrack_end() ((void)0)

#endif
#endif
