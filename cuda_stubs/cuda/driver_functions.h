/* Every function that cuGetProcAddress hands out: the name to ask for, and its symbol's suffix. */
#pragma once
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit, )                                                                                    \
    X(cuDriverGetVersion, )                                                                        \
    X(cuGetProcAddress, _v2)                                                                       \
    X(cuDevicePrimaryCtxRetain, )                                                                  \
    X(cuDevicePrimaryCtxRelease, _v2)                                                              \
    X(cuDevicePrimaryCtxReset, _v2)                                                                \
    X(cuCtxCreate, _v2)                                                                            \
    X(cuCtxDestroy, _v2)                                                                           \
    X(cuCtxSetCurrent, )                                                                           \
    X(cuCtxGetCurrent, )                                                                           \
    X(cuCtxSynchronize, )                                                                          \
    X(cuEventCreate, )                                                                             \
    X(cuEventDestroy, _v2)                                                                         \
    X(cuStreamCreate, )                                                                            \
    X(cuStreamDestroy, _v2)                                                                        \
    X(cuMemAlloc, _v2)                                                                             \
    X(cuMemAllocManaged, )                                                                         \
    X(cuMemAllocAsync, )                                                                           \
    X(cuMemFree, _v2)                                                                              \
    X(cuMemFreeAsync, )                                                                            \
    X(cuMemAllocHost, _v2)                                                                         \
    X(cuMemFreeHost, )                                                                             \
    X(cuMemCreate, )                                                                               \
    X(cuMemRelease, )                                                                              \
    X(cuMemAddressReserve, )                                                                       \
    X(cuMemAddressFree, )                                                                          \
    X(cuMemMap, )                                                                                  \
    X(cuMemUnmap, )
